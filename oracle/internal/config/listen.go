package config

import (
	"cmp"
	"crypto/tls"
	"net"
	"strconv"
	"strings"

	"github.com/headroom-oracle/headroom/internal/loopback"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

const (
	defaultListen     = "127.0.0.1:7480"
	defaultGRPCListen = "127.0.0.1:7481"
)

func (l *loader) listeners(f file, hasTokens bool) (rest, grpc string) {
	rest = l.listener("listen", l.orVariable("listen", f.Listen, "HEADROOM_LISTEN"), defaultListen, hasTokens)
	grpc = l.listener("grpcListen", l.orVariable("grpcListen", f.GRPCListen, "HEADROOM_GRPC_LISTEN"), defaultGRPCListen, hasTokens)
	if collide(rest, grpc) {
		setting := "grpcListen"
		if grpc == defaultGRPCListen {
			setting = "listen"
		}
		l.fail(setting, "HTTP (%s) and gRPC (%s) would share a port: give each its own", rest, grpc)
	}
	return rest, grpc
}

func (l *loader) listener(setting, given, fallback string, hasTokens bool) string {
	address := cmp.Or(given, fallback)
	host, port, err := net.SplitHostPort(address)
	_, portErr := strconv.ParseUint(port, 10, 16)
	switch {
	case err != nil || portErr != nil || strings.ContainsAny(host, "/ "):
		l.fail(setting, "%.80q is not an address: write host:port, such as %s, with a port up to 65535", address, fallback)
		return ""
	case !hasTokens && !loopback.IsHost(host):
		l.fail(setting, "%.80q can be reached from other machines, and no token is configured: add tokens or set HEADROOM_TOKEN, or listen on 127.0.0.1:%s", address, port)
	}
	return address
}

func collide(a, b string) bool {
	hostA, portA, errA := net.SplitHostPort(a)
	hostB, portB, errB := net.SplitHostPort(b)
	everywhere := func(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }
	return errA == nil && errB == nil && portA == portB && portA != "0" && (hostA == hostB || everywhere(hostA) || everywhere(hostB))
}

func (l *loader) tls(section *tlsSection) *tls.Config {
	if section == nil {
		return nil
	}
	if section.CertFile == "" || section.KeyFile == "" {
		l.fail("tls", "needs both certFile and keyFile: give them, or remove tls")
		return nil
	}
	certPEM := l.pem("tls.certFile", section.CertFile)
	keyPEM, hasKey := l.secret("tls.keyFile", section.KeyFile, "")
	if certPEM == nil || !hasKey {
		return nil
	}
	pair, err := tls.X509KeyPair(certPEM, []byte(keyPEM))
	if err != nil {
		l.fail("tls", "certFile must hold a PEM certificate, and keyFile its PEM key without a passphrase (%w)", err)
		return nil
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
}

// pem reads a file of certificates, or reports why not and returns nil.
func (l *loader) pem(setting, path string) []byte {
	const begin = "-----BEGIN CERTIFICATE-----"
	if strings.Contains(path, "-----BEGIN") {
		l.fail(setting, "this is PEM text: put it in a file and give the file's path")
		return nil
	}
	text, err := userfile.Read(l.resolve(path))
	switch {
	case err != nil:
		l.fail(setting, "a PEM certificate is needed, but %w", err)
	case !strings.Contains(text, begin):
		l.fail(setting, "%s has no %s line: give a certificate in PEM form", l.resolve(path), begin)
	default:
		return []byte(text)
	}
	return nil
}
