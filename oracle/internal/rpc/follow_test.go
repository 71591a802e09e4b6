package rpc

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// sendTimes follows changed for a span of the test's fake time.
func sendTimes(t *testing.T, span time.Duration, changed func() <-chan struct{}) (times []time.Duration) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(t.Context(), span)
	defer cancel()
	err := follow(ctx, changed, func() error {
		times = append(times, time.Since(began))
		return nil
	})
	assert.Equal(t, codes.DeadlineExceeded, status.Code(err))
	return times
}

func TestFollowSendsAtOnceAndAtEachHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := func() <-chan struct{} { return nil }
		assert.Equal(t, []time.Duration{0, 5 * time.Second, 10 * time.Second}, sendTimes(t, 12*time.Second, never))
	})
}

func TestFollowFoldsChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		always := func() <-chan struct{} {
			closed := make(chan struct{})
			close(closed)
			return closed
		}
		assert.Equal(t, []time.Duration{0, foldWindow, 2 * foldWindow}, sendTimes(t, foldWindow*5/2, always))
	})
}

func TestFollowSeesAChangeDuringASend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, next, sent, gone := time.Now(), make(chan struct{}), false, errors.New("gone")
		err := follow(t.Context(), func() <-chan struct{} { return next }, func() error {
			if sent {
				return gone
			}
			close(next)
			next, sent = make(chan struct{}), true
			return nil
		})
		assert.ErrorIs(t, err, gone)
		assert.Equal(t, foldWindow, time.Since(began))
	})
}
