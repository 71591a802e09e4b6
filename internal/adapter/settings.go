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
func (s OracleSection) Dial(doc *userfile.Document) (*client.Client, error) {
	config := client.Config{Address: s.Address, AllowCleartextToken: s.AllowCleartextToken}
	if s.Address == "" {
		return nil, doc.Errorf("oracle.address", "is missing: give the oracle's gRPC address, such as nas.lan:7481")
	}
	if s.TLS {
		config.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if s.CAFile != "" {
		config.CAFile = doc.Resolve(s.CAFile)
	}
	var err error
	if s.TokenFile != "" {
		if config.Token, err = userfile.ReadSecret(doc.Resolve(s.TokenFile)); err != nil {
			return nil, doc.Errorf("oracle.tokenFile", "%w", err)
		}
	}
	oracle, err := client.New(config)
	if err != nil {
		return nil, doc.Errorf("oracle", "%w", err)
	}
	return oracle, nil
}

// Load reads the section's key.
func (s OmniSection) Load(doc *userfile.Document) (omniconn.Config, error) {
	config := omniconn.Config{Endpoint: s.Endpoint, InsecureSkipVerify: s.InsecureSkipVerify}
	if s.ServiceAccountKeyFile == "" {
		return config, doc.Errorf("omni.serviceAccountKeyFile", "is missing: name a file with the key of a service account that has the Operator role")
	}
	var err error
	if config.ServiceAccountKey, err = userfile.ReadSecret(doc.Resolve(s.ServiceAccountKeyFile)); err != nil {
		return config, doc.Errorf("omni.serviceAccountKeyFile", "%w", err)
	}
	if err := config.Validate(); err != nil {
		return config, doc.Errorf("omni", "%w", err)
	}
	return config, nil
}
