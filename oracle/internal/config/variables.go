package config

import (
	"errors"

	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
)

// sourcesFromVariables stands in for a file, with one host and perhaps Omni.
func (l *loader) sourcesFromVariables() (file, error) {
	host := hostSection{
		ProviderID:  l.orVariable("hosts[0].providerID", "", "PROVIDER_ID"),
		DefaultPool: l.orVariable("hosts[0].defaultPool", "", "DEFAULT_POOL"),
		Sections: hypervisors.Sections{TrueNAS: &truenas.Section{
			URL:                l.orVariable("hosts[0].truenas.url", "", "TRUENAS_HOST"),
			Fingerprint:        l.orVariable("hosts[0].truenas.fingerprint", "", "TRUENAS_FINGERPRINT"),
			CAFile:             l.orVariable("hosts[0].truenas.caFile", "", "TRUENAS_CA_FILE"),
			InsecureSkipVerify: l.flag("hosts[0].truenas.insecureSkipVerify", "TRUENAS_INSECURE_SKIP_VERIFY"),
		}},
	}
	if host.TrueNAS.URL == "" {
		return file{}, errors.New("no TrueNAS host is configured: pass --config FILE, or set TRUENAS_HOST and TRUENAS_API_KEY")
	}
	f := file{Hosts: []hostSection{host}}
	if endpoint := l.variable("OMNI_ENDPOINT"); endpoint != "" || l.hasSecretVariable("OMNI_SERVICE_ACCOUNT_KEY") {
		l.variables["omni.endpoint"] = "OMNI_ENDPOINT"
		f.Omni = &omniSection{Endpoint: endpoint, InsecureSkipVerify: l.flag("omni.insecureSkipVerify", "OMNI_INSECURE_SKIP_VERIFY")}
	}
	return f, nil
}
