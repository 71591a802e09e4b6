package remote

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/credential"
)

// Trust is how the oracle knows the host. The zero Trust goes by the system's authorities.
type Trust struct {
	CAPEM string
	// Fingerprint is the SHA-256 of the host's own certificate, in lower-case hex.
	Fingerprint string
	SkipVerify  bool
}

// UntrustedError refuses a certificate.
type UntrustedError struct {
	fingerprint string
	cause       error
}

// Fingerprint is what a user who trusts the certificate would pin.
func (e UntrustedError) Fingerprint() string { return e.fingerprint }

func (e UntrustedError) Error() string {
	return fmt.Sprintf("its certificate is not trusted (%s). Set caFile to the authority that signed it; "+
		"or check on the host that its SHA-256 fingerprint is %s, and set that as fingerprint", e.cause, e.fingerprint)
}

// tlsConfig tells seen when each certificate that it has checked expires.
func (t Trust) tlsConfig(serverName string, seen func(credential.Expiry)) *tls.Config {
	// Go's own check is off, since a refusal must name the fingerprint. verify takes its place.
	return &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if t.SkipVerify {
			return nil
		}
		digest := sha256.Sum256(state.PeerCertificates[0].Raw)
		chain, err := t.verify(serverName, state.PeerCertificates, hex.EncodeToString(digest[:]))
		if err != nil {
			return UntrustedError{fingerprint: strings.ReplaceAll(fmt.Sprintf("% X", digest), " ", ":"), cause: err}
		}
		seen(credential.OfChain(chain...))
		return nil
	}}
}

func (t Trust) verify(serverName string, shown []*x509.Certificate, fingerprint string) ([]*x509.Certificate, error) {
	if t.Fingerprint != "" {
		if fingerprint != t.Fingerprint {
			return nil, fmt.Errorf("it is not the pinned one, and dates from %s", shown[0].NotBefore.Format(time.DateOnly))
		}
		return shown[:1], nil
	}
	options := x509.VerifyOptions{DNSName: serverName, Intermediates: x509.NewCertPool()}
	for _, intermediate := range shown[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if t.CAPEM != "" {
		options.Roots = x509.NewCertPool()
		options.Roots.AppendCertsFromPEM([]byte(t.CAPEM))
	}
	chains, err := shown[0].Verify(options)
	// Go's own words for this name the present time, so that each try would be logged anew.
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return nil, fmt.Errorf("it is valid only from %s to %s", invalid.Cert.NotBefore.Format(time.DateOnly), invalid.Cert.NotAfter.Format(time.DateOnly))
	}
	if err != nil {
		return nil, err
	}
	return chains[0], nil
}
