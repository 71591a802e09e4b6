package credential

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

// Certificates returns those of a PEM text, and passes over anything else in it.
func Certificates(text []byte) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// ReadAuthorities reads a CA file, which must hold at least one certificate.
func ReadAuthorities(path string) ([]*x509.Certificate, error) {
	text, err := userfile.ReadSecret(path)
	if err != nil {
		return nil, err
	}
	authorities := Certificates([]byte(text))
	if len(authorities) == 0 {
		return nil, fmt.Errorf("%s holds no certificate: it must be PEM, from a BEGIN CERTIFICATE line to an END CERTIFICATE line", path)
	}
	return authorities, nil
}

// Pool trusts these authorities alone.
func Pool(authorities []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, authority := range authorities {
		pool.AddCert(authority)
	}
	return pool
}
