package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/loopback"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

const (
	defaultListen = "127.0.0.1:7480"
	// probeTimeout bounds the wait for an oracle that may be paused or gone.
	probeTimeout = 2 * time.Second
)

// connection is what the flags and variables say about reaching an oracle.
type connection struct {
	getenv         environment
	server         string
	tokenFile      string
	caFile         string
	allowCleartext bool
	timeout        time.Duration
	// defaultToken is sent if no flag or variable gives one.
	defaultToken string
}

func (c *connection) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.server, "server", "",
		"the oracle's `URL`, or several with commas (default $HEADROOM_SERVER, or "+defaultListen+")")
	flags.StringVar(&c.tokenFile, "token-file", "", "`file` with the token (default $HEADROOM_TOKEN_FILE, or $HEADROOM_TOKEN itself)")
	flags.StringVar(&c.caFile, "ca-file", "", "PEM `file` of the authorities to trust (default $HEADROOM_CA_FILE, or the system's)")
	flags.BoolVar(&c.allowCleartext, "allow-cleartext-token", false, "send the token to another machine without TLS")
	flags.DurationVar(&c.timeout, "timeout", 30*time.Second, "how long to wait for each answer")
}

// endpoint is a checked connection.
type endpoint struct {
	url     *url.URL
	token   string
	roots   *x509.CertPool
	timeout time.Duration
	// serverName, if set, is looked for in the certificate in place of the URL's host.
	serverName string
}

// open returns a client of the server. Of several, it takes the leader, or the first if none leads.
func (c *connection) open(ctx context.Context) (*restv1.Client, error) {
	var all []endpoint
	for server := range strings.SplitSeq(cmp.Or(c.server, c.getenv("HEADROOM_SERVER")), ",") {
		one := *c
		one.server = cmp.Or(strings.TrimSpace(server), defaultListen)
		e, err := one.resolve()
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	chosen := all[0]
	if len(all) > 1 {
		if leader := slices.IndexFunc(all, func(e endpoint) bool { return e.leads(ctx) }); leader >= 0 {
			chosen = all[leader]
		}
	}
	return restv1.NewClient(chosen.url.String(), restv1.WithHTTPClient(chosen))
}

// leads makes a small call that a standby refuses.
func (e endpoint) leads(ctx context.Context) bool {
	e.timeout = probeTimeout
	api, err := restv1.NewClient(e.url.String(), restv1.WithHTTPClient(e))
	if err == nil {
		_, err = ask[restv1.FreezeList](func() (*http.Response, error) { return api.ListFreezes(ctx) })
	}
	return err == nil
}

// resolve reads files and variables, and contacts nobody.
func (c *connection) resolve() (e endpoint, err error) {
	if e.timeout = c.timeout; e.timeout <= 0 {
		return e, errors.New("--timeout must be positive, such as 30s")
	}
	caFile := cmp.Or(c.caFile, c.getenv("HEADROOM_CA_FILE"))
	server := cmp.Or(c.server, strings.TrimSpace(c.getenv("HEADROOM_SERVER")), defaultListen)
	if e.url, err = parseServer(server, caFile != ""); err != nil {
		return e, err
	}
	if e.token, err = c.token(); err != nil {
		return e, err
	}
	travelsInClear := e.url.Scheme == "http" && !loopback.IsHost(e.url.Hostname())
	if e.token != "" && travelsInClear && !c.allowCleartext {
		return e, fmt.Errorf("the token would travel to %s in clear: use https://, or pass --allow-cleartext-token", e.url.Host)
	}
	if caFile != "" {
		e.roots, err = readAuthorities(caFile)
	}
	return e, err
}

func parseServer(server string, hasCA bool) (*url.URL, error) {
	switch {
	case strings.Contains(server, "://"):
	case hasCA:
		server = "https://" + server
	default:
		server = "http://" + server
	}
	// No message repeats the value, which may hold a password.
	u, err := url.Parse(server)
	switch {
	case err != nil || u.Hostname() == "" || u.RawQuery != "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("--server or HEADROOM_SERVER is no HTTP address: write it like https://nas.lan:7480")
	case u.User != nil:
		return nil, errors.New("--server or HEADROOM_SERVER holds a user name: leave it out and use --token-file")
	case hasCA && u.Scheme == "http":
		return nil, errors.New("a CA file is given but the server is http://: use https://")
	}
	return u, nil
}

func (c *connection) token() (string, error) {
	token, source := c.getenv("HEADROOM_TOKEN"), "HEADROOM_TOKEN"
	file := cmp.Or(c.tokenFile, c.getenv("HEADROOM_TOKEN_FILE"))
	if c.tokenFile == "" && token != "" && file != "" {
		return "", errors.New("both HEADROOM_TOKEN and HEADROOM_TOKEN_FILE are set: unset one")
	}
	if file != "" {
		text, err := userfile.ReadSecret(file)
		if err != nil {
			return "", fmt.Errorf("%s: %w", c.tokenFileSetting(), err)
		}
		token, source = text, file
	}
	token = strings.TrimSpace(strings.TrimPrefix(token, "\ufeff"))
	if !isHeaderText(token) {
		return "", fmt.Errorf("the token in %s is not one line of ASCII: check its content and encoding", source)
	}
	return cmp.Or(token, c.defaultToken), nil
}

// tokenFileSetting names the flag or the variable that gave the token's file.
func (c *connection) tokenFileSetting() string {
	if c.tokenFile != "" {
		return "--token-file"
	}
	return "HEADROOM_TOKEN_FILE"
}

func isHeaderText(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

func readAuthorities(path string) (*x509.CertPool, error) {
	pem, err := userfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("CA file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(pem)) {
		return nil, fmt.Errorf("CA file %s holds no certificate: it must be PEM, with a BEGIN CERTIFICATE line", path)
	}
	return roots, nil
}

// Do sends a request with the token, which no redirect can lead elsewhere.
func (e endpoint) Do(request *http.Request) (*http.Response, error) {
	if e.token != "" {
		request.Header.Set("Authorization", "Bearer "+e.token)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: e.roots, ServerName: e.serverName}, DisableKeepAlives: true}
	if !loopback.IsHost(e.url.Hostname()) {
		transport.Proxy = http.ProxyFromEnvironment
	}
	client := http.Client{
		Transport:     transport,
		Timeout:       e.timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return client.Do(request)
}
