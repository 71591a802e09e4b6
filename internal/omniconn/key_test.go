package omniconn_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

func TestAKeyTellsItsExpiry(t *testing.T) {
	for _, lifetime := range []time.Duration{time.Second, 365 * 24 * time.Hour} {
		before := time.Now().Truncate(time.Second)
		key, encoded := newKey(t, lifetime)
		after := time.Now()
		if lifetime == time.Second {
			require.Eventually(t, func() bool { return key.IsExpired(0) }, patience, 50*time.Millisecond)
		}
		assert.WithinRange(t, omniconn.Config{ServiceAccountKey: encoded}.KeyExpiry().Ends, before.Add(lifetime), after.Add(lifetime))
	}
	_, endless := newKey(t, 0)
	assert.Zero(t, omniconn.Config{ServiceAccountKey: endless}.KeyExpiry())
	assert.Zero(t, omniconn.Config{ServiceAccountKey: "no key"}.KeyExpiry())
}

func TestAnOpenConnectionFollowsItsKey(t *testing.T) {
	sim, quiet := startOmni(t), slog.New(slog.DiscardHandler)
	first := sim.Key(omnisim.Operator)
	cfg := omniconn.Config{Endpoint: sim.Endpoint(), ServiceAccountKey: first}
	cfg.HoldKey(omniconn.Operator)
	conn := dial(t, cfg)
	watch, err := conn.Watch(t.Context(), classTable())
	require.NoError(t, err)
	defer watch.Stop()

	_, stranger := newKey(t, time.Hour)
	for why, key := range map[string]string{"rejects the key": stranger, "the Reader role": sim.Key(omnisim.Reader), "cut short": first[:100]} {
		cfg.Key.Offer(key)
		cfg.Key.Look(t.Context(), quiet)
		assert.Contains(t, cfg.Key.Status().Refused, why)
		require.NoError(t, conn.Ping(t.Context()))
	}

	next, err := sim.RenewKey(omnisim.Operator, time.Hour)
	require.NoError(t, err)
	sim.RemoveKey(first)
	require.Error(t, conn.Ping(t.Context()))
	cfg.Key.Offer(next)
	cfg.Key.Look(t.Context(), quiet)
	require.NoError(t, conn.Ping(t.Context()))
	require.NoError(t, watch.Err())
	assert.True(t, cfg.Key.Status().IsDue(time.Now()))
}
