package access

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/headroom-oracle/headroom/internal/loopback"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// CodeUnauthenticated refuses a call that has no token, or an unknown one.
const CodeUnauthenticated model.Code = "unauthenticated"

// Credentials are what a transport knows about a call.
type Credentials struct {
	// Authorization, Host and Origin are the headers of those names.
	Authorization string
	Host          string
	Origin        string
	// Peer is the remote end of the connection, as address:port.
	Peer string
}

// Authenticator turns credentials into a Caller. It keeps only digests of the
// secrets, and is safe for concurrent use.
type Authenticator struct {
	tokens atomic.Pointer[tokenList]
	// local paces the callers of an oracle without tokens.
	local *rate.Limiter
}

type tokenList struct {
	known []knownToken
	// valid ends when a caller that the list admits is admitted no longer.
	valid  context.Context
	revoke context.CancelFunc
}

type knownToken struct {
	digest [sha256.Size]byte
	caller Caller
	pace   *rate.Limiter
}

// NewAuthenticator accepts the given tokens. With none, it admits callers on
// this machine as an anonymous admin, and nobody else. Each token may make
// perSecond calls, so that a caller in a loop cannot shut out the others; 0 is no limit.
func NewAuthenticator(tokens []Token, perSecond int) *Authenticator {
	a := &Authenticator{local: rate.NewLimiter(cmp.Or(rate.Limit(perSecond), rate.Inf), perSecond)}
	a.Replace(tokens)
	return a
}

// Replace applies to calls that begin after it. It must not run twice at once.
func (a *Authenticator) Replace(tokens []Token) {
	known := make([]knownToken, len(tokens))
	for i, token := range tokens {
		known[i] = knownToken{
			pace:   rate.NewLimiter(a.local.Limit(), a.local.Burst()),
			digest: sha256.Sum256([]byte(token.Secret)),
			caller: Caller{Name: token.Name, Role: token.Role, Clusters: slices.Clone(token.Clusters)},
		}
	}
	next, before := &tokenList{known: known}, a.tokens.Load()
	if before != nil && next.covers(before) {
		next.valid, next.revoke = before.valid, before.revoke
		a.tokens.Store(next)
		return
	}
	next.valid, next.revoke = context.WithCancel(context.Background())
	if a.tokens.Store(next); before != nil {
		before.revoke()
	}
}

func (l *tokenList) covers(other *tokenList) bool {
	if len(other.known) == 0 {
		return len(l.known) == 0
	}
	return !slices.ContainsFunc(other.known, func(old knownToken) bool {
		return !slices.ContainsFunc(l.known, func(t knownToken) bool { return t.digest == old.digest })
	})
}

// UntilRevoked ends when any token is taken away. Streams end with it, and their callers connect again.
func (a *Authenticator) UntilRevoked() context.Context { return a.tokens.Load().valid }

// Authenticate names the caller. The error is a *model.Refusal with
// CodeUnauthenticated, model.CodeTooMany or, where there are no tokens, model.CodeForbidden.
func (a *Authenticator) Authenticate(c Credentials) (Caller, error) {
	tokens := a.tokens.Load().known
	if len(tokens) == 0 {
		caller, err := admitLocal(c)
		if err != nil {
			return caller, err
		}
		return paced(caller, a.local)
	}
	scheme, secret, _ := strings.Cut(strings.TrimSpace(c.Authorization), " ")
	secret = strings.TrimSpace(secret)
	if !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return Caller{}, model.Refuse(CodeUnauthenticated, "this oracle needs a token: send the header Authorization: Bearer TOKEN")
	}
	// Digests are of one length and all are compared, so timing tells nothing.
	digest, match := sha256.Sum256([]byte(secret)), -1
	for i := range tokens {
		match = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(digest[:], tokens[i].digest[:]), i, match)
	}
	if match < 0 {
		return Caller{}, model.Refuse(CodeUnauthenticated, "the token is not known: use one of those in the oracle's configuration")
	}
	return paced(tokens[match].caller, tokens[match].pace)
}

func paced(caller Caller, pace *rate.Limiter) (Caller, error) {
	if !pace.Allow() {
		return Caller{}, model.Refuse(model.CodeTooMany, "this caller makes over %d calls a second, which is the limit: slow down, or raise rateLimit", pace.Burst())
	}
	return caller, nil
}

// admitLocal checks Host and Origin as well as the peer, because a web page
// can make a browser on this machine call loopback.
func admitLocal(c Credentials) (Caller, error) {
	const remedy = "an oracle without tokens serves its own machine only: call it as localhost, or configure a token"
	peer, err := netip.ParseAddrPort(c.Peer)
	switch {
	case err != nil || !peer.Addr().IsLoopback():
		return Caller{}, model.Refuse(model.CodeForbidden, "the call came from another machine, and %s", remedy)
	case !isLoopbackHost(c.Host):
		return Caller{}, model.Refuse(model.CodeForbidden, "Host is %.80q, but %s", c.Host, remedy)
	case c.Origin != "" && !isOriginOf(c.Origin, c.Host):
		return Caller{}, model.Refuse(model.CodeForbidden,
			"Origin is %.80q, but an oracle without tokens takes no calls from other sites: configure a token", c.Origin)
	}
	return Caller{Role: RoleAdmin}, nil
}

func isLoopbackHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return loopback.IsHost(host) || strings.EqualFold(host, "localhost.") // A browser keeps the dot of a full name.
}

func isOriginOf(origin, host string) bool {
	return strings.EqualFold(origin, "http://"+host) || strings.EqualFold(origin, "https://"+host)
}
