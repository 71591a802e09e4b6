package setup

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"

	"golang.org/x/net/idna"
)

// certificateYears is long, since nothing renews the certificate.
const certificateYears = 10

const certificateBlock = "CERTIFICATE"

// newCertificate makes the oracle's own, for loopback and the NAS's name.
// It is no authority, so a browser that trusts it trusts nothing else by that.
func newCertificate(nasName string) (certificatePEM, keyPEM string, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	now := time.Now()
	certificate := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Headroom"},
		// The NAS's clock may be behind this computer's.
		NotBefore:             now.AddDate(0, 0, -1),
		NotAfter:              now.AddDate(certificateYears, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		DNSNames:              []string{"localhost"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	if ip := net.ParseIP(nasName); ip != nil {
		certificate.IPAddresses = append(certificate.IPAddresses, ip)
	} else if name, err := idna.Lookup.ToASCII(nasName); err == nil {
		certificate.DNSNames = append(certificate.DNSNames, name)
	}
	signed, err := x509.CreateCertificate(rand.Reader, certificate, certificate, key.Public(), key)
	if err != nil {
		return "", "", fmt.Errorf("make the oracle's certificate: %w", err)
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	return asPEM(certificateBlock, signed), asPEM("PRIVATE KEY", encodedKey), err
}

func asPEM(kind string, content []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}))
}
