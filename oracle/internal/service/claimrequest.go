package service

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// ClaimRequest is a claim as an admin words it.
type ClaimRequest struct {
	Cluster, Class string
	Count          int
	Host, Node     string
	Memory         model.Bytes
	// From and Until are in RFC 3339, or are a date or a time of day in the oracle's time zone. From may be empty for now.
	From, Until string
	// TTL stands in place of Until, and counts from the start.
	TTL  time.Duration
	Note string
}

// fingerprint is stored, so a request must keep its digest in every release.
// It takes the times as they were written, since a retry of "09:00" may come after nine.
func (r ClaimRequest) fingerprint() string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%x %x %d %x %d %x %x %d %x",
		r.Cluster, r.Class, r.Count, model.NodeKey(r.Host, r.Node), int64(r.Memory), r.From, r.Until, int64(r.TTL), r.Note))
	return hex.EncodeToString(digest[:])
}

// claimAt works out the claim's window. The ledger checks the rest.
func (r ClaimRequest) claimAt(now time.Time, zone *time.Location) (c model.Claim, err error) {
	now = now.Round(0) // A claim goes by the wall clock.
	c = model.Claim{
		Cluster: r.Cluster, Class: r.Class, Count: r.Count, Host: r.Host, Node: r.Node, Memory: r.Memory,
		From: now, Note: r.Note, CreatedAt: now,
	}
	if r.From != "" {
		if c.From, err = parseMoment("from", r.From, now.In(zone)); err != nil {
			return c, err
		}
	}
	switch {
	case r.TTL == 0 && r.Until == "":
		err = model.Refuse(model.CodeInvalid, `a claim needs an end: give ttl, such as "2h", or until, such as "09:00"`)
	case r.TTL != 0 && r.Until != "":
		err = model.Refuse(model.CodeInvalid, "ttl and until both say when the claim ends: give one")
	case r.TTL < 0:
		err = model.Refuse(model.CodeInvalid, `ttl is %s: give a time that lies ahead, such as "2h"`, r.TTL)
	case r.TTL > 0:
		c.Until = c.From.Add(r.TTL)
	default:
		c.Until, err = parseMoment("until", r.Until, c.From.In(zone))
	}
	return c, err
}

// parseMoment reads text in the time zone of after. A time of day is the first such time that is later than after.
func parseMoment(field, text string, after time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, text, after.Location()); err == nil {
			return moment, nil
		}
	}
	if text == "24:00" {
		text = "00:00"
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			return nextTimeOfDay(clock, after), nil
		}
	}
	return time.Time{}, model.Refuse(model.CodeInvalid,
		`%s is %.40q, which is no time: write it like "09:00" or "2027-01-31 18:00" for the time zone %s, or like "2027-01-31T18:00:00Z"`,
		field, text, after.Location())
}

// nextTimeOfDay counts in dates, since not every day has 24 hours.
func nextTimeOfDay(clock, after time.Time) time.Time {
	year, month, day := after.Date()
	for ; ; day++ {
		moment := time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), 0, after.Location())
		if moment.After(after) {
			return moment
		}
	}
}
