// Package source says how a host is configured and read. Each hypervisor implements it in a folder below this one.
// Omni and class files are sources too, of their own kind.
package source

import (
	"context"
	"log/slog"
	"time"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// Section is what a host's entry in the configuration file says under one hypervisor's key.
type Section interface {
	// Platform returns the hypervisor's rules. It must also work on an empty section, for replaying a snapshot.
	Platform() platform.Platform
	// DefaultARCFloor applies where the host's entry sets none.
	DefaultARCFloor() model.Portion
	// Host checks the section, and reports each mistake to the entry's file.
	Host(entry Entry) Host
}

// Entry is the rest of a host's entry, and the file around it.
type Entry struct {
	model.HostConfig
	File
	// NamesProvider says that the providerID was given, and is not the default.
	NamesProvider bool
	// GivesSystemReserve says the same of memory.systemReserve.
	GivesSystemReserve bool
	// IsOnlyOfItsKind says that no other host has this hypervisor, so that a variable can stand in for a secret.
	IsOnlyOfItsKind bool
	HasOmni         bool
	MaxAge          time.Duration
	// WithoutSecrets says that the host will not be read, so that no other file may be opened for it.
	WithoutSecrets bool
}

// File reads other files for a section, and takes its mistakes.
// A key is one of the section's own, and the empty key is the section as a whole.
type File interface {
	Fail(key, format string, args ...any)
	// Secret reads the file at path, or without one the variable, which may be empty. If not ok, it has reported why.
	Secret(key, path, variable string) (secret string, ok bool)
	// PEM reads a certificate. If it returns nil, it has reported why.
	PEM(key, path string) []byte
	// ClaimAddress reports an address that another host has too.
	ClaimAddress(key, hostAndPort string)
}

// Host is all that is needed to read one host. It may hold secrets.
// A reload compares it with reflect.DeepEqual, and a change needs a restart, unless it is only to the credentials of a CredentialedHost.
type Host interface {
	// Open makes no connection yet.
	Open(log *slog.Logger) (Reader, error)
	// Examine reads the host once, for `headroom doctor`.
	Examine(ctx context.Context) (Examination, error)
}

// Reader keeps reading one host.
type Reader interface {
	// Follow reads until ctx ends, and goes on after any failure.
	Follow(ctx context.Context, sink Sink)
	// Refresh asks for a read that begins after this call. It never blocks.
	Refresh()
}

// CredentialedHost is a Host whose keys and certificates may change while the oracle runs. Its Reader is a CredentialedReader.
type CredentialedHost interface {
	// WithoutCredentials returns the part that may not change.
	WithoutCredentials() Host
}

// CredentialedReader is the Reader of a CredentialedHost.
type CredentialedReader interface {
	// Renew takes up the credentials of next, each once it has been seen to work. It never blocks.
	Renew(next Host)
	Credentials() []credential.Status
}

// Sink takes what a Reader finds.
type Sink struct {
	Publish func(model.HostView)
	Fail    func(error)
	// PlannedDisks are those that classes and reservations would have. A reader that saves calls must keep their places fresh.
	PlannedDisks func() []model.Disk
}

// Examination is one read of a host.
type Examination struct {
	View model.HostView
	// Findings says what only this hypervisor's source can tell. Omni's view is nil if there is none.
	Findings func(subject string, omni *model.OmniView) model.Findings
}
