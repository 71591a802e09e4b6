package config

import (
	"cmp"
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
)

// GuidedByVariables finds the hypervisor whose address the variables give. It finds none if they give a TrueNAS host.
func GuidedByVariables(getenv func(string) string) (guide source.Guide, isGiven bool) {
	l := loader{getenv: getenv}
	for _, guide := range hypervisors.Guides() {
		if l.variable(guide.Variable("host")) != "" && l.variable("TRUENAS_HOST") == "" {
			return guide, true
		}
	}
	return guide, false
}

func (l *loader) trueNASFromVariables() (hostSection, error) {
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
		return host, errors.New("no TrueNAS host is configured: pass --config FILE, or set TRUENAS_HOST and TRUENAS_API_KEY")
	}
	return host, nil
}

func (l *loader) hostFromVariables() (hostSection, error) {
	guide, isGiven := GuidedByVariables(l.getenv)
	if !isGiven {
		return l.trueNASFromVariables()
	}
	at := "hosts[0]." + guide.Key
	settings := map[string]any{"insecureSkipVerify": l.flag(at+".insecureSkipVerify", guide.Variable("insecure_skip_verify"))}
	for key, name := range map[string]string{"url": "host", "fingerprint": "fingerprint", "caFile": "ca_file"} {
		settings[key] = l.orVariable(at+"."+key, "", guide.Variable(name))
	}
	host := hostSection{Name: guide.HostName, ProviderID: cmp.Or(l.orVariable("hosts[0].providerID", "", "PROVIDER_ID"), guide.ProviderID)}
	// Only its keys are known here, so the section is filled in as it would be from a file.
	var section yaml.Node
	if err := section.Encode(map[string]any{guide.Key: settings}); err != nil {
		return host, err
	}
	err := section.Decode(&host.Sections)
	return host, err
}

// sourcesFromVariables stands in for a file, with one host and perhaps Omni.
func (l *loader) sourcesFromVariables() (file, error) {
	host, err := l.hostFromVariables()
	if err != nil {
		return file{}, err
	}
	f := file{Hosts: []hostSection{host}}
	if endpoint := l.variable("OMNI_ENDPOINT"); endpoint != "" || l.hasSecretVariable("OMNI_SERVICE_ACCOUNT_KEY") {
		l.variables["omni.endpoint"] = "OMNI_ENDPOINT"
		f.Omni = &omniSection{Endpoint: endpoint, InsecureSkipVerify: l.flag("omni.insecureSkipVerify", "OMNI_INSECURE_SKIP_VERIFY")}
	}
	return f, nil
}
