package testcert_test

import (
	"crypto/tls"
	"crypto/x509"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testcert"
)

func TestCertificatesVerifyOnlyForTheirPurposeAndAuthority(t *testing.T) {
	ca, err := testcert.NewCA()
	require.NoError(t, err)
	stranger, err := testcert.NewCA()
	require.NoError(t, err)
	server, err := ca.Server()
	require.NoError(t, err)
	client, err := ca.Client("autoscaler", "system:masters")
	require.NoError(t, err)

	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(ca.PEM()))
	verify := func(cert testcert.Cert, options x509.VerifyOptions) error {
		pair, err := tls.X509KeyPair(cert.CertPEM, cert.KeyPEM)
		require.NoError(t, err)
		_, err = pair.Leaf.Verify(options)
		return err
	}
	asClient := x509.VerifyOptions{Roots: ca.Pool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}

	require.NoError(t, verify(server, x509.VerifyOptions{Roots: roots, DNSName: "localhost"}))
	require.NoError(t, verify(server, x509.VerifyOptions{Roots: roots, DNSName: "127.0.0.1"}))
	require.NoError(t, verify(client, asClient))
	require.Error(t, verify(server, x509.VerifyOptions{Roots: roots, DNSName: "nas.lan"}))
	require.Error(t, verify(server, x509.VerifyOptions{Roots: stranger.Pool()}))
	require.Error(t, verify(server, asClient))
	require.Equal(t, []string{"system:masters"}, client.TLS.Leaf.Subject.Organization)
}
