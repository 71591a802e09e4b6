package sleep_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/sleep"
)

func TestForEndsWithTheTimeOrTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()

		assert.True(t, sleep.For(ctx, time.Second))
		assert.Equal(t, time.Second, time.Since(start))

		assert.False(t, sleep.For(ctx, time.Hour))
		assert.Equal(t, time.Minute, time.Since(start))

		assert.False(t, sleep.For(ctx, 0))
	})
}
