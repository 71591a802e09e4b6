package adapter

import (
	"crypto/tls"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

// OracleSection is the `oracle` key of an adapter's file.
type OracleSection struct {
	Address             string `yaml:"address"`
	TokenFile           string `yaml:"tokenFile"`
	CAFile              string `yaml:"caFile"`
	TLS                 bool   `yaml:"tls"`
	AllowCleartextToken bool   `yaml:"allowCleartextToken"`
}

// OmniSection is the `omni` key of an adapter's file.
type OmniSection struct {
	Endpoint              string `yaml:"endpoint"`
	ServiceAccountKeyFile string `yaml:"serviceAccountKeyFile"`
	InsecureSkipVerify    bool   `yaml:"insecureSkipVerify"`
}

// Dial reads the section's files and returns a client, which connects at its first call.
func (s OracleSection) Dial(doc *userfile.Document) (*OracleLink, error) {
	if s.Address == "" {
		return nil, doc.Errorf("oracle.address", "is missing: give the oracle's gRPC address, such as nas.lan:7481")
	}
	link := &OracleLink{config: client.Config{Address: s.Address, AllowCleartextToken: s.AllowCleartextToken}, scaled: map[string]bool{}}
	if s.TLS {
		link.config.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if s.TokenFile != "" {
		if err := link.followToken(doc.Resolve(s.TokenFile)); err != nil {
			return nil, doc.Errorf("oracle.tokenFile", "%w", err)
		}
	}
	if s.CAFile != "" {
		if err := link.followAuthorities(doc.Resolve(s.CAFile)); err != nil {
			return nil, doc.Errorf("oracle.caFile", "%w", err)
		}
	}
	var err error
	if link.Client, err = client.New(link.inUse()); err != nil {
		return nil, doc.Errorf("oracle", "%w", err)
	}
	return link, nil
}

// Load reads the section's key. The result's Key follows the file while it runs.
func (s OmniSection) Load(doc *userfile.Document) (omniconn.Config, error) {
	config := omniconn.Config{Endpoint: s.Endpoint, InsecureSkipVerify: s.InsecureSkipVerify}
	if s.ServiceAccountKeyFile == "" {
		return config, doc.Errorf("omni.serviceAccountKeyFile", "is missing: name a file with the key of a service account that has the Operator role")
	}
	if err := config.FollowKeyFile(doc.Resolve(s.ServiceAccountKeyFile), omniconn.Operator); err != nil {
		return config, doc.Errorf("omni.serviceAccountKeyFile", "%w", err)
	}
	if err := config.Validate(); err != nil {
		return config, doc.Errorf("omni", "%w", err)
	}
	return config, nil
}
