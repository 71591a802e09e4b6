package truenas

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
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
}

// certificateOf is zero without TLS.
func (s *Source) certificateOf(socket *websocket.Conn) Certificate {
	secure, ok := socket.NetConn().(*tls.Conn)
	if !ok {
		return Certificate{}
	}
	leaf := secure.ConnectionState().PeerCertificates[0]
	return Certificate{Ends: leaf.NotAfter, Pinned: s.pinned, Default: isDefault(leaf)}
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

// explainUntrusted words the refusal of the certificate that a host showed.
func explainUntrusted(host string, leaf *x509.Certificate, cause error) error {
	fingerprint := strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(leaf.Raw)), " ", ":")
	if !errors.Is(cause, errWrongPin) {
		return fmt.Errorf("the certificate of %s is not trusted (%w). Its SHA-256 fingerprint is %s: if that is your host's, set it as fingerprint; "+
			"or set caFile to the CA that signed it; or, with no protection, set insecureSkipVerify", host, cause, fingerprint)
	}
	likelyCause, made := "It may have been renewed", leaf.NotBefore.Format(time.DateOnly)
	if isDefault(leaf) {
		likelyCause = "TrueNAS replaces its default certificate every 13 months"
	}
	return fmt.Errorf("the certificate of %s has changed: %w. %s, and this one dates from %s. Check on the host that its SHA-256 fingerprint is %s, "+
		"set that as fingerprint, and restart the oracle. To avoid a next time, %s", host, cause, likelyCause, made, fingerprint, lastingAdvice)
}
