package credential_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

// keyFile is a key that is read from a file, for a server that takes the keys in known.
type keyFile struct {
	*credential.Holder[string]
	t      *testing.T
	path   string
	known  map[string]bool
	trials int
	used   []string
	log    strings.Builder
}

func newKeyFile(t *testing.T, retryAfter time.Duration) *keyFile {
	k := &keyFile{t: t, path: filepath.Join(t.TempDir(), "a.key"), known: map[string]bool{"first": true, "second": true, "expired": true}}
	k.write("first")
	var err error
	k.Holder, err = credential.FromFiles(credential.Kind[string]{
		Name: "key", RetryAfter: retryAfter,
		Expiry: func(key string) credential.Expiry {
			return credential.At(map[string]time.Time{"expired": time.Unix(1, 0)}[key])
		},
		Try: func(_ context.Context, key string) error {
			if k.trials++; !k.known[key] {
				return errors.New("the server does not know it")
			}
			return nil
		},
		Use: func(key string) { k.used = append(k.used, key) },
	}, func() (string, error) { return userfile.ReadSecret(k.path) }, k.path)
	require.NoError(t, err)
	return k
}

func (k *keyFile) write(text string) { require.NoError(k.t, os.WriteFile(k.path, []byte(text), 0o600)) }

func (k *keyFile) look(times int) {
	for range times {
		k.Look(k.t.Context(), slog.New(slog.NewTextHandler(&k.log, nil)))
	}
}

func TestAChangeIsTakenUpOnceItHasStoodForTwoLooks(t *testing.T) {
	k := newKeyFile(t, 0)
	k.look(3)
	k.write("sec")
	k.look(1)
	k.write("second\r\n")
	k.look(1)
	assert.Zero(t, k.trials)
	k.look(3)
	assert.Equal(t, "second", k.Get())
	assert.Equal(t, []string{"second"}, k.used)
	assert.Equal(t, 1, k.trials)
}

func TestABadFileKeepsTheOldValueAndSaysWhyOnce(t *testing.T) {
	for why, spoil := range map[string]func(*keyFile){
		"is empty":         func(k *keyFile) { k.write("") },
		"does not know it": func(k *keyFile) { k.write("hunter2") },
		"expired on 1970":  func(k *keyFile) { k.write("expired") },
		"does not exist":   func(k *keyFile) { require.NoError(t, os.Remove(k.path)) },
	} {
		k := newKeyFile(t, 0)
		spoil(k)
		k.look(5)
		assert.Equal(t, "first", k.Get())
		assert.Contains(t, k.Status().Refused, why)
		assert.Equal(t, 1, strings.Count(k.log.String(), why))
		assert.NotContains(t, k.log.String(), "hunter2")

		k.write("first")
		k.look(2)
		assert.Empty(t, k.Status().Refused)
	}
}

func TestAValueThatComesEarlyIsTakenUpWhenItWorks(t *testing.T) {
	k := newKeyFile(t, 0)
	k.write("third")
	k.look(3)
	require.Equal(t, "first", k.Get())
	k.known["third"] = true
	k.look(1)
	assert.Equal(t, "third", k.Get())
	assert.Empty(t, k.Status().Refused)
}

func TestTrialsOfOneValueAreSpacedOut(t *testing.T) {
	k := newKeyFile(t, time.Hour)
	for range 3 {
		k.Offer("third")
		k.look(1)
	}
	assert.Equal(t, 1, k.trials)
	k.Offer("first")
	assert.Empty(t, k.Status().Refused, "the offer was withdrawn")
	k.Offer("second")
	k.look(1)
	assert.Equal(t, "second", k.Get(), "another value does not wait")
}
