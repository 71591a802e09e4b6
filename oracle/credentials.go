package oracle

import (
	"crypto/tls"
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// passwordRetry is the time between two trials of a store's password that does not work.
const passwordRetry = 10 * time.Second

// holdStoreLocation follows the password in a PostgreSQL URL.
func holdStoreLocation(location string) *credential.Holder[string] {
	return credential.Hold(credential.Kind[string]{Name: "store password", Try: store.TryPassword, RetryAfter: passwordRetry}, location)
}

// credentials lists those that the oracle itself uses.
func (t *term) credentials() []credential.InUse {
	all := t.sources.credentials()
	if pair := t.server.certificate.Load(); pair != nil {
		all = append(all, credential.InUse{Holder: credential.TheOracle, Status: credential.Status{
			Name: "TLS certificate", Expiry: credential.OfPair(pair),
			Advice: "replace tls.certFile and tls.keyFile, and the CA file of its clients if the authority changes",
		}})
	}
	if location := t.server.storeLocation; store.IsPostgres(location.Get()) {
		all = append(all, credential.InUse{Holder: credential.TheOracle, Status: location.Status()})
	}
	return all
}

// checkCertificate refuses a new certificate that has expired.
func (s *Server) checkCertificate(next *tls.Config) error {
	if next == nil || next.Certificates[0].Leaf.Equal(s.certificate.Load().Leaf) {
		return nil
	}
	if err := credential.OfPair(&next.Certificates[0]).Check(time.Now()); err != nil {
		return fmt.Errorf("tls.certFile: %w", err)
	}
	return nil
}
