package truenas

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/headroom-oracle/headroom/internal/credential"
)

const (
	// pinNotice is how long before its end a pinned certificate is warned of.
	pinNotice = 60 * 24 * time.Hour
	// earliestRenewal is how long before its end TrueNAS may replace its default certificate.
	earliestRenewal = 10 * 24 * time.Hour

	lastingAdvice = "give TrueNAS a certificate of your own, and set fingerprint to it or caFile to its authority"
)

// Certificate is what matters of the one that a host showed.
type Certificate struct {
	Ends time.Time
	// Pinned says that no successor of it would be trusted.
	Pinned bool
	// Default says that TrueNAS made it for itself, and will replace it unasked.
	Default bool
	// chain is the expiry of what vouches for it, and its own.
	chain credential.Expiry
}

// certificateOf is zero without TLS.
func certificateOf(socket *websocket.Conn, t trust) Certificate {
	secure, ok := socket.NetConn().(*tls.Conn)
	if !ok {
		return Certificate{}
	}
	state := secure.ConnectionState()
	leaf := state.PeerCertificates[0]
	c := Certificate{Ends: leaf.NotAfter, Pinned: t.fingerprint != "", Default: isDefault(leaf)}
	for _, chain := range state.VerifiedChains {
		if expiry := credential.OfChain(chain...); expiry.Ends.After(c.chain.Ends) {
			c.chain = expiry
		}
	}
	return c
}

// seeCertificate connects and hangs up, without a login.
func (s *Source) seeCertificate(ctx context.Context, t trust) (Certificate, error) {
	socket, err := s.dial(ctx, t)
	if err != nil {
		return Certificate{}, err
	}
	defer socket.Close()
	return certificateOf(socket, t), nil
}

// Expiry says from when a new connection may fail. It is zero for a certificate that is not checked.
func (c Certificate) Expiry() credential.Expiry {
	switch {
	case !c.Pinned:
		return c.chain
	case c.Default:
		return credential.At(c.Ends.Add(-earliestRenewal))
	default:
		return credential.At(c.Ends)
	}
}

func (c Certificate) advice() string {
	switch {
	case !c.Pinned:
		return "renew it in TrueNAS, or its authority in caFile"
	case c.Default:
		return "it is pinned and TrueNAS replaces it, so " + lastingAdvice
	default:
		return "renew it in TrueNAS, and change fingerprint with it"
	}
}

// isDefault goes by the two marks that TrueNAS's own renewal looks for.
func isDefault(leaf *x509.Certificate) bool {
	byTrueNAS := slices.ContainsFunc(leaf.Subject.Organization, func(name string) bool { return strings.HasPrefix(name, "iXsystems") })
	return byTrueNAS && slices.Equal(leaf.DNSNames, []string{"localhost"})
}

// EndsSoon says that it is time to prepare for its successor.
func (c Certificate) EndsSoon() bool { return time.Until(c.Ends) < pinNotice }

// PinWarning says when a pinned certificate will stop working, and what to do.
func (c Certificate) PinWarning() string {
	if c.Default {
		return fmt.Sprintf("TrueNAS will replace its default certificate, which is pinned, on or soon after %s, and then nothing can grow: before that, %s",
			c.Ends.Add(-earliestRenewal).Format(time.DateOnly), lastingAdvice)
	}
	return fmt.Sprintf("the pinned certificate is valid only until %s, and once it is renewed nothing can grow: "+
		"set caFile to its authority, or change fingerprint together with the certificate", c.Ends.Format(time.DateOnly))
}

// untrustedError refuses a certificate that is not pinned, and that no known authority vouches for.
type untrustedError struct {
	error
	fingerprint string
}

// Fingerprint is what a user who trusts the certificate would pin.
func (e untrustedError) Fingerprint() string { return e.fingerprint }

func (e untrustedError) Unwrap() error { return e.error }

// explainUntrusted words the refusal of the certificate that a host showed.
func explainUntrusted(host string, leaf *x509.Certificate, cause error) error {
	fingerprint := strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(leaf.Raw)), " ", ":")
	if !errors.Is(cause, errWrongPin) {
		err := fmt.Errorf("the certificate of %s is not trusted (%w). Its SHA-256 fingerprint is %s: if that is your host's, set it as fingerprint; "+
			"or set caFile to the CA that signed it; or, with no protection, set insecureSkipVerify", host, cause, fingerprint)
		return untrustedError{err, fingerprint}
	}
	likelyCause, made := "It may have been renewed", leaf.NotBefore.Format(time.DateOnly)
	if isDefault(leaf) {
		likelyCause = "TrueNAS replaces its default certificate every 13 months"
	}
	return fmt.Errorf("the certificate of %s has changed: %w. %s, and this one dates from %s. Check on the host that its SHA-256 fingerprint is %s, "+
		"and set that as fingerprint. To avoid a next time, %s", host, cause, likelyCause, made, fingerprint, lastingAdvice)
}
