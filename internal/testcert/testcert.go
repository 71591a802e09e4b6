// Package testcert is an in-memory certificate authority for tests and simulators.
package testcert

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net"
	"time"
)

const lifetime = 365 * 24 * time.Hour

// CA issues certificates that are valid for a year. Its key never leaves memory.
type CA struct{ root Cert }

// Cert is a certificate with its private key.
type Cert struct {
	CertPEM []byte
	KeyPEM  []byte
	TLS     tls.Certificate
}

// Fingerprint is the SHA-256 of the certificate in lower-case hex.
func (c Cert) Fingerprint() string {
	sum := sha256.Sum256(c.TLS.Leaf.Raw)
	return hex.EncodeToString(sum[:])
}

// NewCA makes an authority that nothing trusts yet.
func NewCA() (*CA, error) {
	root, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "Headroom test CA"},
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, nil)
	if err != nil {
		return nil, err
	}
	return &CA{root: root}, nil
}

// PEM is the authority's certificate, as a CA file holds it.
func (ca *CA) PEM() []byte { return ca.root.CertPEM }

// Pool trusts this authority alone.
func (ca *CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.root.TLS.Leaf)
	return pool
}

// Server issues a certificate for localhost, 127.0.0.1 and ::1.
func (ca *CA) Server() (Cert, error) {
	return issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &ca.root)
}

// Client issues a client certificate. Kubernetes reads organizations as groups.
func (ca *CA) Client(commonName string, organizations ...string) (Cert, error) {
	return issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: commonName, Organization: organizations},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, &ca.root)
}

// SelfSigned makes a server certificate for the name localhost alone, which no authority has signed.
func SelfSigned(organization string, from, until time.Time) (Cert, error) {
	return issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost", Organization: []string{organization}},
		DNSNames:    []string{"localhost"},
		NotBefore:   from,
		NotAfter:    until,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, nil)
}

// issue signs template with issuer, or with its own new key if issuer is nil.
func issue(template *x509.Certificate, issuer *Cert) (Cert, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Cert{}, fmt.Errorf("generate a key: %w", err)
	}
	template.NotBefore = cmp.Or(template.NotBefore, time.Now().Add(-time.Hour))
	template.NotAfter = cmp.Or(template.NotAfter, time.Now().Add(lifetime))

	signer := tls.Certificate{Leaf: template, PrivateKey: key}
	if issuer != nil {
		signer = issuer.TLS
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return Cert{}, fmt.Errorf("sign the certificate of %q: %w", template.Subject.CommonName, err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Cert{}, fmt.Errorf("encode the key: %w", err)
	}
	cert := Cert{
		CertPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		KeyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}
	cert.TLS, err = tls.X509KeyPair(cert.CertPEM, cert.KeyPEM)
	return cert, err
}
