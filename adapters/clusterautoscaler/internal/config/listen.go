package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/loopback"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

type tlsSection struct {
	CertFile     string `yaml:"certFile"`
	KeyFile      string `yaml:"keyFile"`
	ClientCAFile string `yaml:"clientCAFile"`
}

func hostOf(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", fmt.Errorf("%.80q is not an address: write host:port, such as 127.0.0.1:8086", address)
	}
	return host, nil
}

func collide(a, b string) bool { return a == b && !strings.HasSuffix(a, ":0") }

// load insists on client certificates off loopback: the protocol has no other way to tell who may delete nodes.
// The settings follow the files while the ring runs.
func (s *tlsSection) load(doc *userfile.Document, at, listen string) (*tls.Config, credential.Ring, error) {
	host, err := hostOf(listen)
	switch {
	case err != nil:
		return nil, nil, doc.Errorf(at+".listen", "%w", err)
	case s == nil && loopback.IsHost(host):
		return nil, nil, nil
	case s == nil:
		return nil, nil, doc.Errorf(at+".listen", "%s can be reached from other machines: add tls with certFile, keyFile and clientCAFile, or listen on 127.0.0.1", listen)
	}
	for _, file := range [][2]string{{"certFile", s.CertFile}, {"keyFile", s.KeyFile}, {"clientCAFile", s.ClientCAFile}} {
		if file[1] == "" {
			return nil, nil, doc.Errorf(at+".tls", "needs %s too: Cluster Autoscaler speaks mutual TLS or none", file[0])
		}
	}
	pair, err := credential.FromFiles(credential.Kind[*tls.Certificate]{
		Name: "listener certificate", Advice: "replace tls.certFile and tls.keyFile", Expiry: credential.OfPair,
	}, func() (*tls.Certificate, error) { return s.readPair(doc, at) }, doc.Resolve(s.CertFile), doc.Resolve(s.KeyFile))
	if err != nil {
		return nil, nil, err
	}
	clientCAFile := doc.Resolve(s.ClientCAFile)
	clients, err := credential.FromFiles(credential.Kind[[]*x509.Certificate]{
		Name: "client CA file", Advice: "give the autoscaler a new certificate, and add its authority to tls.clientCAFile", Expiry: credential.OfAuthorities,
	}, func() ([]*x509.Certificate, error) { return credential.ReadAuthorities(clientCAFile) }, clientCAFile)
	if err != nil {
		return nil, nil, doc.Errorf(at+".tls.clientCAFile", "%w", err)
	}
	inUse := func() *tls.Config {
		return &tls.Config{
			Certificates: []tls.Certificate{*pair.Get()}, MinVersion: tls.VersionTLS12,
			ClientCAs: credential.Pool(clients.Get()), ClientAuth: tls.RequireAndVerifyClientCert,
		}
	}
	config := inUse()
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return inUse(), nil }
	return config, credential.Ring{pair, clients}, nil
}

func (s *tlsSection) readPair(doc *userfile.Document, at string) (*tls.Certificate, error) {
	certPEM, err := userfile.ReadSecret(doc.Resolve(s.CertFile))
	if err != nil {
		return nil, doc.Errorf(at+".tls.certFile", "%w", err)
	}
	keyPEM, err := userfile.ReadSecret(doc.Resolve(s.KeyFile))
	if err != nil {
		return nil, doc.Errorf(at+".tls.keyFile", "%w", err)
	}
	pair, err := tls.X509KeyPair([]byte(certPEM), []byte(keyPEM))
	if err != nil {
		return nil, doc.Errorf(at+".tls", "certFile must hold a PEM certificate, and keyFile its PEM key without a passphrase (%w)", err)
	}
	return &pair, nil
}
