package omnisim

import (
	"context"
	"fmt"
	"strings"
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
func (o *Omni) Key(role Role) string { return o.accounts[role].encoded }

type account struct {
	key     *pgp.Key
	encoded string
}

type accounts [Admin + 1]account

const keyLifetime = 365 * 24 * time.Hour

func newAccounts() (accounts, error) {
	var created accounts
	for role := None; role <= Admin; role++ {
		name := strings.ToLower(role.String())
		key, err := pgp.GenerateKey(name, "", name+"@serviceaccount.omni.sidero.dev", keyLifetime)
		if err != nil {
			return accounts{}, fmt.Errorf("generate the %s key: %w", role, err)
		}
		encoded, err := serviceaccount.Encode(name, key)
		if err != nil {
			return accounts{}, fmt.Errorf("encode the %s key: %w", role, err)
		}
		created[role] = account{key: key, encoded: encoded}
	}
	return created, nil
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
	for role, account := range a {
		if account.key.Fingerprint() == signature.KeyFingerprint && call.VerifySignature(account.key) == nil {
			return context.WithValue(ctx, roleKey{}, Role(role)), nil
		}
	}
	return nil, status.Error(codes.Unauthenticated, "invalid signature")
}

func roleOf(ctx context.Context) Role {
	role, _ := ctx.Value(roleKey{}).(Role)
	return role
}
