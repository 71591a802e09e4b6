package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strconv"
	"strings"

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
func (s *tlsSection) load(doc *userfile.Document, at, listen string) (*tls.Config, error) {
	host, err := hostOf(listen)
	switch {
	case err != nil:
		return nil, doc.Errorf(at+".listen", "%w", err)
	case s == nil && loopback.IsHost(host):
		return nil, nil
	case s == nil:
		return nil, doc.Errorf(at+".listen", "%s can be reached from other machines: add tls with certFile, keyFile and clientCAFile, or listen on 127.0.0.1", listen)
	}
	pems := map[string][]byte{}
	for _, file := range [][2]string{{"certFile", s.CertFile}, {"keyFile", s.KeyFile}, {"clientCAFile", s.ClientCAFile}} {
		if file[1] == "" {
			return nil, doc.Errorf(at+".tls", "needs %s too: Cluster Autoscaler speaks mutual TLS or none", file[0])
		}
		text, err := userfile.ReadSecret(doc.Resolve(file[1]))
		if err != nil {
			return nil, doc.Errorf(at+".tls."+file[0], "%w", err)
		}
		pems[file[0]] = []byte(text)
	}
	pair, err := tls.X509KeyPair(pems["certFile"], pems["keyFile"])
	if err != nil {
		return nil, doc.Errorf(at+".tls", "certFile must hold a PEM certificate, and keyFile its PEM key without a passphrase (%w)", err)
	}
	clients := x509.NewCertPool()
	if !clients.AppendCertsFromPEM(pems["clientCAFile"]) {
		return nil, doc.Errorf(at+".tls.clientCAFile", "holds no certificate: give the PEM authority that signed the autoscaler's")
	}
	return &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS12,
	}, nil
}
