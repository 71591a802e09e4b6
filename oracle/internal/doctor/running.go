package doctor

import (
	"context"
	"crypto/x509"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

// Listener is what a configuration says about reaching its oracle.
type Listener struct {
	// URL is empty if the port is picked at each start.
	URL string
	// Certificate is nil without TLS.
	Certificate *x509.Certificate
	// Token is a secret. It is the least that may read, or empty if there are none.
	Token string
}

// Running is what a running oracle says.
type Running struct {
	Address  string
	Capacity restv1.Capacity
	Clusters []restv1.Cluster
	// Credentials is nil for an oracle of the first release, which knows neither them nor its adapters.
	Credentials *restv1.CredentialList
}

// AskOracle reads the running oracle. Its error says what to do.
type AskOracle func(context.Context, Listener) (Running, error)

func listenerOf(cfg config.Config) (l Listener) {
	address := url.URL{Scheme: "http"}
	if cfg.TLS != nil {
		address.Scheme, l.Certificate = "https", cfg.TLS.Certificates[0].Leaf
	}
	host, port, _ := net.SplitHostPort(cfg.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if address.Host = net.JoinHostPort(host, port); port != "0" {
		l.URL = address.String()
	}
	if len(cfg.Tokens) > 0 {
		rights := []access.Role{access.RoleReader, access.RoleScaler, access.RoleAdmin}
		l.Token = slices.MinFunc(cfg.Tokens, func(a, b access.Token) int {
			return slices.Index(rights, a.Role) - slices.Index(rights, b.Role)
		}).Secret
	}
	return l
}

// checkRunning only warns of an oracle that does not answer, since a set-up is checked before its first start too.
func (f *findings) checkRunning(ctx context.Context, s survey, ask AskOracle) {
	const subject = "oracle"
	running, err := ask(ctx, listenerOf(s.cfg))
	if err != nil {
		f.Add(model.LevelWarning, subject, "neither it nor its adapters were checked: %s", strings.ReplaceAll(err.Error(), "\n", ". "))
		return
	}
	troubles := troublesOf(running.Capacity)
	for _, trouble := range troubles {
		f.Add(model.LevelProblem, subject, "%s", trouble)
	}
	if len(troubles) == 0 {
		f.Add(model.LevelOK, subject, "it answers at %s, and its views are fresh", running.Address)
	}
	if running.Credentials == nil {
		f.Add(model.LevelWarning, subject, "its adapters were not checked, because it is too old to know of them: run this again after the upgrade")
		return
	}
	now := time.Now()
	f.checkAdapters(s, running.Clusters, now)
	for _, c := range running.Credentials.Credentials {
		f.checkCredential(c, now)
	}
}

// troublesOf lists what keeps a running oracle from granting as its file says.
func troublesOf(capacity restv1.Capacity) (troubles []string) {
	if omni := capacity.Omni; omni != nil && omni.Stale {
		troubles = append(troubles, "its view of Omni is stale, so nothing grows: "+omni.Reason)
	}
	for _, host := range capacity.Hosts {
		if host.Stale {
			troubles = append(troubles, "its view of host "+host.Name+" is stale, so nothing grows there: "+host.Reason)
		}
	}
	for _, fit := range capacity.Classes {
		if _, fails := fit.FitsBy[string(model.LimitStore)]; fails {
			troubles = append(troubles, "it cannot store grants: "+fit.Reason)
			break
		}
	}
	for _, warning := range capacity.Warnings {
		if strings.HasPrefix(warning, service.ConfigRefused) {
			troubles = append(troubles, warning)
		}
	}
	return troubles
}

// checkCredential leaves out the dates of the oracle's own, since those in its files have been checked.
func (f *findings) checkCredential(c restv1.Credential, now time.Time) {
	const subject = "credentials"
	used := credential.InUse{Holder: c.Holder, Host: c.Host, Clusters: c.Clusters}
	used.Status = credential.Status{Name: c.Name, Advice: c.Advice, Refused: c.Refused}
	if warning := used.RefusalWarning(); warning != "" {
		f.Add(model.LevelWarning, subject, "%s", warning)
	}
	if c.ExpiresAt == nil || c.Holder == credential.TheOracle {
		return
	}
	// The oracle has decided whether it is due.
	if used.Ends = *c.ExpiresAt; !c.Due {
		used.WarnFrom = used.Ends
	}
	f.addExpiry(subject, used.Subject(), used.Status, now)
}

// addExpiry adds nothing for a credential without an end. name is what the message calls it.
func (f *findings) addExpiry(subject, name string, status credential.Status, now time.Time) {
	switch {
	case status.Ends.IsZero():
	case status.Urgency(now) == credential.Expired:
		f.Add(model.LevelProblem, subject, "%s", status.Warning(name, now))
	case status.IsDue(now):
		f.Add(model.LevelWarning, subject, "%s", status.Warning(name, now))
	default:
		f.Add(model.LevelOK, subject, "%s is valid until %s", name, status.Ends.Format(time.DateOnly))
	}
}
