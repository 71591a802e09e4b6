package truenas

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

func (o *observer) awaitCredentials(wanted func(key, certificate credential.Status) bool) {
	o.t.Helper()
	require.Eventually(o.t, func() bool { return wanted(o.Credentials()[0], o.Credentials()[1]) }, patience, tick)
}

func TestTheExpiryOfTheKeyInUseIsFollowed(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		nas, cfg := startNAS(t, nassim.Config{Release: release})
		ends := time.Now().Add(20 * day).Truncate(time.Second)
		nas.AddAPIKey(ends.Add(-day))
		cfg.APIKey = nas.AddAPIKey(ends)
		inspection, err := cfg.InspectOnce(t.Context())
		require.NoError(t, err)
		assert.Equal(t, credential.At(ends), inspection.KeyExpiry)

		o := observe(t, cfg, func(l *limits) { l.expiries = 50 * time.Millisecond })
		o.awaitCredentials(func(key, _ credential.Status) bool { return key.Ends.Equal(ends) })
		nas.SetAPIKeyExpiry(cfg.APIKey, time.Time{})
		o.awaitCredentials(func(key, _ credential.Status) bool { return key.Ends.IsZero() })
	})
}

func TestANewKeyIsTakenUpWithoutAFailedRead(t *testing.T) {
	t.Parallel()
	nas, cfg := startNAS(t, nassim.Config{})
	o := observe(t, cfg)
	o.first()

	cfg.APIKey = nas.APIKey()[:30]
	o.Renew(cfg)
	o.awaitCredentials(func(key, _ credential.Status) bool { return strings.Contains(key.Refused, "rejected the API key") })
	o.fresh()

	cfg.APIKey = nas.AddAPIKey(time.Now().Add(300 * day))
	nas.DeleteAPIKey(nas.APIKey())
	o.Renew(cfg)
	o.awaitCredentials(func(key, _ credential.Status) bool { return key.Refused == "" && !key.Ends.IsZero() })
	o.fresh()
	_, failures := o.seen()
	assert.Empty(t, failures)
}

func TestANewPinIsTakenUpOnlyIfItIsTheHosts(t *testing.T) {
	t.Parallel()
	nas, cfg := startNAS(t, nassim.Config{})
	require.NoError(t, nas.UseDefaultCertificate(380*day))
	cfg.CAPEM, cfg.Fingerprint = nil, nas.Fingerprint()
	o := observe(t, cfg)
	o.awaitCredentials(func(_, c credential.Status) bool { return c.Urgency(time.Now()) == credential.WithinAWeek })

	cfg.Fingerprint = strings.Repeat("ab", 32)
	o.Renew(cfg)
	o.awaitCredentials(func(_, c credential.Status) bool { return strings.Contains(c.Refused, "not the pinned one") })
	o.fresh()

	require.NoError(t, nas.UseDefaultCertificate(0))
	cfg.Fingerprint = nas.Fingerprint()
	o.Renew(cfg)
	o.awaitCredentials(func(_, c credential.Status) bool { return c.Refused == "" && !c.IsDue(time.Now()) })
	assert.Empty(t, o.fresh().Warnings)
}
