package omnisim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/siderolabs/go-api-signature/pkg/message"
	"github.com/siderolabs/go-api-signature/pkg/pgp"
	"github.com/siderolabs/go-api-signature/pkg/serviceaccount"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// Role is what a service account may do. Each role includes those before it.
type Role int

// Omni's roles for users and service accounts.
const (
	None Role = iota
	Reader
	Operator
	Admin
)

func (r Role) String() string { return [...]string{"None", "Reader", "Operator", "Admin"}[r] }

// Key returns the key of the service account with that role, in the form of
// OMNI_SERVICE_ACCOUNT_KEY. No other Omni accepts it.
func (o *Omni) Key(role Role) string { return o.accounts.first[role] }

// RenewKey gives the service account with that role one more key, as `omnictl serviceaccount renew` does. Its others go on working.
func (o *Omni) RenewKey(role Role, lifetime time.Duration) (string, error) {
	return o.accounts.addKey(role, lifetime)
}

// RemoveKey makes Omni forget a key, as it does with one that has expired. Streams that are open go on.
func (o *Omni) RemoveKey(encoded string) {
	o.accounts.mu.Lock()
	defer o.accounts.mu.Unlock()
	o.accounts.keys = slices.DeleteFunc(o.accounts.keys, func(k accountKey) bool { return k.encoded == encoded })
}

type accountKey struct {
	role    Role
	key     *pgp.Key
	encoded string
}

// accounts has one service account for each role.
type accounts struct {
	first [Admin + 1]string

	mu   sync.RWMutex
	keys []accountKey
}

const keyLifetime = 365 * 24 * time.Hour

func newAccounts() (created *accounts, err error) {
	created = &accounts{}
	for role := None; role <= Admin && err == nil; role++ {
		created.first[role], err = created.addKey(role, keyLifetime)
	}
	return created, err
}

func (a *accounts) addKey(role Role, lifetime time.Duration) (string, error) {
	name := strings.ToLower(role.String())
	key, err := pgp.GenerateKey(name, "", name+"@serviceaccount.omni.sidero.dev", lifetime)
	if err != nil {
		return "", fmt.Errorf("generate the %s key: %w", role, err)
	}
	encoded, err := serviceaccount.Encode(name, key)
	if err != nil {
		return "", fmt.Errorf("encode the %s key: %w", role, err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.keys = append(a.keys, accountKey{role: role, key: key, encoded: encoded})
	return encoded, nil
}

type roleKey struct{}

// authenticate verifies the signature of a call and adds the signer's role to its context.
func (a *accounts) authenticate(ctx context.Context, method string) (context.Context, error) {
	headers, _ := metadata.FromIncomingContext(ctx)
	call := message.NewGRPC(headers, method)
	signature, err := call.Signature()
	if err != nil {
		return nil, status.Error(codes.Unauthenticated, "unauthenticated: missing valid signature")
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	for _, account := range a.keys {
		if account.key.Fingerprint() == signature.KeyFingerprint && call.VerifySignature(account.key) == nil {
			return context.WithValue(ctx, roleKey{}, account.role), nil
		}
	}
	return nil, status.Error(codes.Unauthenticated, "invalid signature")
}

func roleOf(ctx context.Context) Role {
	role, _ := ctx.Value(roleKey{}).(Role)
	return role
}
