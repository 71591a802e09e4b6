package truenas

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

const day = 24 * time.Hour

func TestAPinnedCertificateIsWarnedOfWellBeforeItIsReplaced(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	warningsAtAge := func(age time.Duration, pinned bool) []string {
		require.NoError(t, nas.UseDefaultCertificate(age))
		trust := Config{URL: cfg.URL, APIKey: cfg.APIKey, InsecureSkipVerify: !pinned}
		if pinned {
			trust.Fingerprint = nas.Fingerprint()
		}
		return observe(t, trust).first().Warnings
	}
	assert.Empty(t, warningsAtAge(300*day, true))
	assert.Empty(t, warningsAtAge(350*day, false), "any successor would be trusted")

	warnings := warningsAtAge(350*day, true)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], time.Now().UTC().Add(37*day).Format(time.DateOnly))
	assert.Contains(t, warnings[0], "a certificate of your own")
}

func TestAReplacedCertificateIsExplainedAndNotTrusted(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	require.NoError(t, nas.UseDefaultCertificate(388*day))
	pin := nas.Fingerprint()
	require.NoError(t, nas.UseDefaultCertificate(0))

	failure := observe(t, Config{URL: cfg.URL, APIKey: cfg.APIKey, Fingerprint: pin}).failure()
	assert.Contains(t, failure, "TrueNAS replaces its default certificate")
	assert.Contains(t, strings.ReplaceAll(failure, ":", ""), strings.ToUpper(nas.Fingerprint()))
	assert.Empty(t, nas.Traffic().Calls)
}
