package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/headroom-oracle/headroom/internal/loopback"
)

// Config says where an oracle is and how to prove oneself to it. The
// connection uses TLS if CAFile or TLS is set.
type Config struct {
	// Address is the gRPC listener's host:port. For oracles that share a store, list all with commas.
	Address string
	// Token is sent with every call. White space around it is ignored.
	Token string
	// CAFile names a PEM file of the authorities to trust, in place of TLS.RootCAs.
	CAFile string
	// TLS sets the details; an empty one trusts the system's authorities.
	TLS *tls.Config
	// AllowCleartextToken permits sending Token to another machine without TLS.
	AllowCleartextToken bool
}

// checkedToken also checks the addresses, since they decide where a token may go.
func (c Config) checkedToken() (string, error) {
	local := true
	for _, address := range c.addresses() {
		host, port, splitErr := net.SplitHostPort(address)
		if _, portErr := strconv.ParseUint(port, 10, 16); splitErr != nil || portErr != nil || host == "" {
			return "", fmt.Errorf("oracle address %q is not host:port: write it like nas.lan:7481", address)
		}
		local = local && loopback.IsHost(host)
	}
	token := strings.TrimSpace(strings.TrimPrefix(c.Token, "\ufeff"))
	switch {
	case strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }):
		return "", errors.New("the oracle token is not one line of ASCII: check its file's content and encoding")
	case token != "" && !c.usesTLS() && !local && !c.AllowCleartextToken:
		return "", fmt.Errorf("the token would travel to %s in clear: give the oracle's CA to use TLS, or allow cleartext tokens", c.Address)
	}
	return token, nil
}

func (c Config) addresses() []string {
	return strings.Split(strings.ReplaceAll(c.Address, " ", ""), ",")
}

func (c Config) usesTLS() bool { return c.TLS != nil || c.CAFile != "" }

// trust is nil without TLS.
func (c Config) trust() (*trust, error) {
	if !c.usesTLS() {
		return nil, nil
	}
	config := &tls.Config{}
	if c.TLS != nil {
		config = c.TLS.Clone()
	}
	if c.CAFile != "" {
		var err error
		if config.RootCAs, err = readAuthorities(c.CAFile); err != nil {
			return nil, err
		}
	}
	return newTrust(config), nil
}

func readAuthorities(path string) (*x509.CertPool, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the oracle's CA file: %w", err)
	}
	pool := x509.NewCertPool()
	pem, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil || !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("CA file %s holds no certificate: it must be PEM, with a BEGIN CERTIFICATE line", path)
	}
	return pool, nil
}
