package omniconn

import (
	"context"
	"fmt"
	"sync"
	"time"

	pgp "github.com/ProtonMail/gopenpgp/v3/crypto"
	"github.com/siderolabs/go-api-signature/pkg/client/interceptor"
	"google.golang.org/grpc"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

// keyRetry is the time between two trials of a new key that does not work.
const keyRetry = 10 * time.Second

// RenewKey says what to do about a key that expires.
const RenewKey = "run `omnictl serviceaccount renew NAME`, and put the new key in its file"

// KeyExpiry says when the key stops working. It is zero for a key that has no end or cannot be read. It makes no connection.
func (c Config) KeyExpiry() credential.Expiry {
	account, err := c.account()
	if err != nil {
		return credential.Expiry{}
	}
	armored, err := account.Key.ArmorPublic()
	if err != nil {
		return credential.Expiry{}
	}
	key, err := pgp.NewKeyFromArmored(armored)
	if err != nil {
		return credential.Expiry{}
	}
	// The zero time finds the signature of a key that has expired too.
	signature, _ := key.GetEntity().PrimaryIdentity(time.Time{}, nil)
	if signature == nil || signature.KeyLifetimeSecs == nil || *signature.KeyLifetimeSecs == 0 {
		return credential.Expiry{}
	}
	return credential.At(key.GetEntity().PrimaryKey.CreationTime.Add(time.Duration(*signature.KeyLifetimeSecs) * time.Second))
}

// HoldKey sets Key to a holder of ServiceAccountKey, to which new keys can be offered.
func (c *Config) HoldKey(needs Role) { c.Key = credential.Hold(c.keyKind(needs), c.ServiceAccountKey) }

// FollowKeyFile reads ServiceAccountKey from a file, and sets Key to a holder that follows the file.
func (c *Config) FollowKeyFile(path string, needs Role) (err error) {
	c.Key, err = credential.FromFiles(c.keyKind(needs), func() (string, error) { return userfile.ReadSecret(path) }, path)
	c.ServiceAccountKey = c.key()
	return err
}

func (c *Config) keyKind(needs Role) credential.Kind[string] {
	return credential.Kind[string]{
		Name:       "Omni key",
		Advice:     RenewKey,
		Expiry:     func(key string) credential.Expiry { return c.WithKey(key).KeyExpiry() },
		Try:        func(ctx context.Context, key string) error { return c.try(ctx, key, needs) },
		RetryAfter: keyRetry,
	}
}

// WithKey returns the settings with this key, for good.
func (c Config) WithKey(key string) Config {
	c.ServiceAccountKey, c.Key = key, nil
	return c
}

// try returns nil if Omni takes the key. A Reader's may follow only a Reader's, such as an observer has.
func (c Config) try(ctx context.Context, key string, needs Role) error {
	role, err := c.WithKey(key).askRole(ctx, needs)
	if err != nil || role != Reader || needs == Reader {
		return err
	}
	if before, _ := c.askRole(ctx, needs); before == Reader {
		return nil
	}
	return fmt.Errorf("it has the Reader role: use one made with `omnictl serviceaccount create NAME --use-user-role=false --role %s`", needs)
}

// askRole returns no role and no error if Omni takes the key, but does not say.
func (c Config) askRole(ctx context.Context, needs Role) (Role, error) {
	conn, err := Dial(c, needs)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.Ping(ctx); err != nil {
		return "", err
	}
	role, _ := conn.Role(ctx)
	return role, nil
}

func (c Config) key() string {
	if c.Key != nil {
		return BareKey(c.Key.Get())
	}
	return BareKey(c.ServiceAccountKey)
}

// signer signs each call with the key that is then in use. Omni checks a stream only as it opens, so a new key breaks no watch.
type signer struct {
	config Config

	mu      sync.Mutex
	key     string
	signing *interceptor.Interceptor
}

func (s *signer) current() *interceptor.Interceptor {
	s.mu.Lock()
	defer s.mu.Unlock()
	if key := s.config.key(); key != s.key {
		s.key, s.signing = key, interceptor.New(interceptor.Options{ServiceAccountBase64: key})
	}
	return s.signing
}

func (s *signer) call(
	ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	return s.current().Unary()(ctx, method, request, reply, conn, invoke, options...)
}

func (s *signer) stream(
	ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn,
	method string, open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	return s.current().Stream()(ctx, desc, conn, method, open, options...)
}
