package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"strings"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle"
)

// askRunning is doctor's way to the running oracle.
func (c *connection) askRunning(ctx context.Context, listener oracle.Listener) (running oracle.Running, err error) {
	api, err := c.openOr(ctx, listener)
	if err != nil {
		return running, err
	}
	running.Address = api.Server
	if running.Capacity, err = (client{api: api}).capacity(ctx, nil); err != nil {
		return running, err
	}
	clusters, err := ask[restv1.ClusterList](func() (*http.Response, error) { return api.ListClusters(ctx) })
	if err != nil {
		return running, err
	}
	running.Clusters = clusters.Clusters
	credentials, err := ask[restv1.CredentialList](func() (*http.Response, error) { return api.ListCredentials(ctx) })
	if refused, isRefusal := errors.AsType[*refusal](err); isRefusal && refused.Status == http.StatusNotFound {
		return running, nil
	}
	running.Credentials = &credentials
	return running, err
}

// openOr goes to the configuration's own listener unless a server is named. The configuration's token goes nowhere else.
func (c *connection) openOr(ctx context.Context, listener oracle.Listener) (*restv1.Client, error) {
	if cmp.Or(c.server, c.getenv("HEADROOM_SERVER")) != "" {
		return c.open(ctx)
	}
	if listener.URL == "" {
		return nil, errors.New("its port is picked at each start: name it with --server")
	}
	own := *c
	own.server, own.defaultToken = listener.URL, listener.Token
	e, err := own.resolve()
	if err != nil {
		return nil, err
	}
	if certificate := listener.Certificate; certificate != nil && e.roots == nil {
		// Only this very certificate is trusted, so any name that it lists will do.
		e.roots, e.serverName = x509.NewCertPool(), anyNameOf(certificate)
		e.roots.AddCert(certificate)
	}
	return restv1.NewClient(e.url.String(), restv1.WithHTTPClient(e))
}

func anyNameOf(certificate *x509.Certificate) string {
	switch {
	case len(certificate.IPAddresses) > 0:
		return certificate.IPAddresses[0].String()
	case len(certificate.DNSNames) > 0:
		return strings.Replace(certificate.DNSNames[0], "*", "any", 1)
	}
	return ""
}
