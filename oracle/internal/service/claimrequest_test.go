package service

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheWindowOfAClaim(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	// It is 21:00 in Berlin, and that night the clocks go forward.
	now := time.Date(2026, time.March, 28, 20, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		request     ClaimRequest
		from, until string
	}{
		{ClaimRequest{TTL: 2 * time.Hour}, "28 20:00", "28 22:00"},
		{ClaimRequest{Until: "23:00"}, "28 20:00", "28 22:00"},
		{ClaimRequest{Until: "24:00"}, "28 20:00", "28 23:00"},
		{ClaimRequest{Until: " 9:00"}, "28 20:00", "29 07:00"},
		{ClaimRequest{Until: "21:00"}, "28 20:00", "29 19:00"},
		{ClaimRequest{From: "08:00", Until: "22:00"}, "29 06:00", "29 20:00"},
		{ClaimRequest{From: "22:00", TTL: time.Hour}, "28 21:00", "28 22:00"},
		{ClaimRequest{From: "2026-03-30", Until: "2026-03-30 18:00"}, "29 22:00", "30 16:00"},
		{ClaimRequest{Until: "2026-03-30T18:00:00.5-04:00"}, "28 20:00", "30 22:00"},
	} {
		claim, err := c.request.claimAt(now, berlin)
		require.NoError(t, err, c.request)
		assert.Equal(t, c.from, claim.From.UTC().Format("02 15:04"), c.request)
		assert.Equal(t, c.until, claim.Until.UTC().Format("02 15:04"), c.request)
	}
}

func TestAClaimKeepsItsFingerprint(t *testing.T) {
	request := ClaimRequest{Cluster: "a", Class: "b", Count: 1, Host: "c", Memory: 2, From: "d", Until: "e", TTL: 3, Note: "f"}
	assert.Equal(t, "dded53c35e51ad1649c7606f75833652e3b2d91e0043fe421cc1988d497aa7b7", request.fingerprint())
}
