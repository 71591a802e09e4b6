package admission

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
)

var quiet = slog.New(slog.DiscardHandler)

func reader(name string) access.Caller { return access.Caller{Name: name, Role: access.RoleReader} }

func scaler(name string, clusters int) access.Caller {
	return access.Caller{Name: name, Role: access.RoleScaler, Clusters: make([]string, clusters)}
}

// takeAll opens streams until one is refused.
func takeAll(streams *Streams, caller access.Caller) (count int, refusal error) {
	for ; count < 1000; count++ {
		if _, err := streams.Open(caller); err != nil {
			return count, err
		}
	}
	return count, nil
}

func TestEachTokenGetsItsShareOfTheStreams(t *testing.T) {
	for name, test := range map[string]struct {
		caller  access.Caller
		count   int
		refusal string
	}{
		"reader":        {reader("page"), 64, "token page has 64 streams open, which is its share: close one, or poll"},
		"scaler":        {scaler("dev", 1), 128, "its share"},
		"admin":         {access.Caller{Name: "ops", Role: access.RoleAdmin}, 128, "its share"},
		"many clusters": {scaler("all", 100), 200, "its share"},
		"no tokens":     {access.Caller{Role: access.RoleAdmin}, 256, "256 streams are open, which is the limit"},
	} {
		count, refusal := takeAll(NewStreams(256, "poll", quiet), test.caller)
		assert.Equal(t, test.count, count, name)
		assert.ErrorContains(t, refusal, test.refusal, name)
	}
}

func TestStreamsAreKeptForAdapters(t *testing.T) {
	streams := NewStreams(256, "poll", quiet)
	for i := range 10 {
		_, refusal := takeAll(streams, reader(fmt.Sprint("reader", i)))
		require.Error(t, refusal)
	}
	count, refusal := takeAll(streams, scaler("greedy", 3))
	assert.Equal(t, 6, count)
	assert.ErrorContains(t, refusal, "the last 64 of 256 are kept for adapters")
	count, _ = takeAll(streams, access.Caller{Name: "ops", Role: access.RoleAdmin})
	assert.Equal(t, 16, count)
	count, _ = takeAll(streams, scaler("dev", 1))
	assert.Equal(t, 2, count)
}

func TestAReleasedStreamIsFreeAgain(t *testing.T) {
	streams := NewStreams(4, "poll", quiet)
	for range 10 {
		release, err := streams.Open(reader("page"))
		require.NoError(t, err)
		release()
	}
	assert.Empty(t, streams.held)
}

func TestRefusalsAreLoggedOnceAMinuteWithTheirCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged bytes.Buffer
		streams := NewStreams(4, "poll", slog.New(slog.NewTextHandler(&logged, nil)))
		for range 100 {
			_, refusal := takeAll(streams, reader("page"))
			require.Error(t, refusal)
			time.Sleep(time.Second)
		}
		lines := strings.Split(strings.TrimSpace(logged.String()), "\n")
		require.Len(t, lines, 2)
		assert.Regexp(t, "token=page .* times=1$", lines[0])
		assert.Regexp(t, "times=60$", lines[1])
	})
}
