package setup

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/doctor"
)

// The image knows only the public authorities, and this computer may know a private one.
// So each container also trusts the authorities that vouched for its servers here.
const (
	authoritiesName    = "authorities.pem"
	authoritiesHeading = "# The container trusts these authorities beside the public ones. After adding one, restart the app.\n"
)

// authoritiesOfOmni includes all of SSL_CERT_FILE, since Omni's Kubernetes proxy may have another authority than its API.
func (j *job) authoritiesOfOmni(ctx context.Context, omni omniconn.Config) (all string, err error) {
	if file := j.variable("SSL_CERT_FILE"); file != "" {
		if all, err = certificatesIn(file); err != nil {
			return "", fmt.Errorf("SSL_CERT_FILE: %w", err)
		}
	}
	if omni.InsecureSkipVerify {
		return all, nil
	}
	authority, err := authorityOf(ctx, omni.Endpoint)
	return all + authority, err
}

// certificatesIn leaves out any key that the file has too.
func certificatesIn(file string) (string, error) {
	text, err := userfile.Read(file)
	var all strings.Builder
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == certificateBlock {
			all.WriteString(asPEM(block.Type, block.Bytes))
		}
	}
	return all.String(), err
}

// authorityOfHost is empty if the configuration itself says what to trust.
func authorityOfHost(ctx context.Context, host doctor.Sighting) (string, error) {
	if c := host.Login; c.InsecureSkipVerify || c.Fingerprint != "" || c.CAPEM != "" {
		return "", nil
	}
	return authorityOf(ctx, host.Login.URL)
}

// authorityOf returns the root by which this computer trusts a server, or nothing for a URL without TLS.
func authorityOf(ctx context.Context, address string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "https" && u.Scheme != "wss" {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var dialer tls.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443")))
	if err != nil {
		return "", fmt.Errorf("the app must reach %s without a proxy, and this computer cannot: run init on the NAS (%w)", u.Host, err)
	}
	defer conn.Close()
	chain := conn.(*tls.Conn).ConnectionState().VerifiedChains[0]
	return "# It vouched for " + u.Host + ".\n" + asPEM(certificateBlock, chain[len(chain)-1].Raw), nil
}
