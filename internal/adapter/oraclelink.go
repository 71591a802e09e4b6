package adapter

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

// oracleRetry is short, since a token or an authority that the oracle has just changed to is needed at once.
const oracleRetry = time.Second

// OracleLink is a client of the oracle whose token and CA file can be renewed.
type OracleLink struct {
	*client.Client
	// Credentials follow those files while they run.
	Credentials credential.Ring

	// config has neither the token nor the authorities.
	config client.Config
	// token and authorities are nil where no file is named.
	token       *credential.Holder[string]
	authorities *credential.Holder[[]*x509.Certificate]

	mu     sync.Mutex
	scaled map[string]bool
}

// Scales notes that a new token must be allowed to scale this cluster, or another that has been named.
func (l *OracleLink) Scales(cluster string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.scaled[cluster] = true
}

// Address is that of the oracle, as the file gives it.
func (l *OracleLink) Address() string { return l.config.Address }

// HasCAFile says whether the file names the oracle's authorities.
func (l *OracleLink) HasCAFile() bool { return l.authorities != nil }

func (l *OracleLink) scaledClusters() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.scaled))
}

func (l *OracleLink) followToken(path string) (err error) {
	l.token, err = credential.FromFiles(credential.Kind[string]{
		Name: "oracle token", Try: l.tryToken, RetryAfter: oracleRetry,
		// The trial has made the same checks.
		Use: func(token string) { _ = l.SetToken(token) },
	}, func() (string, error) { return userfile.ReadSecret(path) }, path)
	l.Credentials = append(l.Credentials, l.token)
	return err
}

func (l *OracleLink) followAuthorities(path string) (err error) {
	l.authorities, err = credential.FromFiles(credential.Kind[[]*x509.Certificate]{
		Name: "oracle CA file", Advice: "give the oracle a new certificate, and put that or its authority in oracle.caFile",
		Expiry: credential.OfAuthorities, Try: l.tryAuthorities, RetryAfter: oracleRetry,
		// A client with a CA file uses TLS.
		Use: func(authorities []*x509.Certificate) { _ = l.SetAuthorities(credential.Pool(authorities)) },
	}, func() ([]*x509.Certificate, error) { return credential.ReadAuthorities(path) }, path)
	l.Credentials = append(l.Credentials, l.authorities)
	return err
}

// inUse returns the settings with the token and the authorities that are in use.
func (l *OracleLink) inUse() client.Config {
	config := l.config
	if l.token != nil {
		config.Token = l.token.Get()
	}
	if l.authorities != nil {
		config.TLS = trusting(l.authorities.Get())
	}
	return config
}

func trusting(authorities []*x509.Certificate) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: credential.Pool(authorities)}
}

// tryAuthorities takes any refusal as proof of a connection, since the token may be changing too.
func (l *OracleLink) tryAuthorities(ctx context.Context, authorities []*x509.Certificate) error {
	config := l.inUse()
	config.TLS = trusting(authorities)
	_, err := askForNothing(ctx, config, "")
	return err
}

func (l *OracleLink) tryToken(ctx context.Context, token string) error {
	config := l.inUse()
	config.Token = token
	clusters := l.scaledClusters()
	needsRights := len(clusters) > 0
	if !needsRights {
		clusters = []string{""}
	}
	var forbidden error
	for _, cluster := range clusters {
		switch refusal, err := askForNothing(ctx, config, cluster); {
		case err != nil:
			return err
		case refusal.Code == client.CodeUnauthenticated, refusal.Code == client.CodeStandby, refusal.Code == client.CodeTooMany:
			return &refusal
		case refusal.Code == client.CodeForbidden && needsRights:
			forbidden = &refusal
		default:
			return nil
		}
	}
	return forbidden
}

// askForNothing makes a dry run on a connection of its own. Every release of the oracle checks the right to reserve first.
func askForNothing(ctx context.Context, config client.Config, cluster string) (client.Refusal, error) {
	oracle, err := client.New(config)
	if err != nil {
		return client.Refusal{}, err
	}
	defer oracle.Close()
	_, err = oracle.Reserve(ctx, &headroomv1.ReserveRequest{Class: "headroom-trial", Cluster: cluster, Count: 1, DryRun: true})
	if refusal, isRefusal := errors.AsType[*client.Refusal](err); isRefusal {
		return *refusal, nil
	} else if err != nil {
		return client.Refusal{}, fmt.Errorf("the oracle cannot be reached with it: %w", err)
	}
	return client.Refusal{}, nil
}
