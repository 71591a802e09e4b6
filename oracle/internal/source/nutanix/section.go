// Package nutanix reads the AHV clusters of one Prism Central, over its v4 REST API. It only ever sends GET.
//
// It is experimental: it follows Nutanix's published models and some recordings, and has not met a real Prism Central.
package nutanix

import (
	"strings"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/clustered"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

// Section is the `nutanix` key of a host. It implements source.Section.
type Section struct {
	remote.Settings `yaml:",inline"`

	APIKeyFile string `yaml:"apiKeyFile"`
	// Username and PasswordFile are in place of APIKeyFile.
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"passwordFile"`
}

// Platform implements source.Section.
func (*Section) Platform() platform.Platform {
	return clustered.Speaking(providerdata.Nutanix, "container_name or container_uuid")
}

// DefaultARCFloor is nothing, since AHV has no ZFS.
func (*Section) DefaultARCFloor() model.Portion { return model.Portion{} }

// Host implements source.Section.
func (s *Section) Host(entry source.Entry) source.Host {
	if !entry.GivesSystemReserve {
		entry.Fail("", "the host needs memory.systemReserve, since the controller VM is in no list of VMs: "+
			"give the RAM of the largest controller VM, plus what AHV itself takes on a node")
	}
	prism := api{systemReserve: entry.SystemReserve, vmOverhead: entry.VMOverhead, spareNodes: entry.SpareNodes}
	return s.Settings.Host(entry, prism, s.login(entry))
}

func (s *Section) login(entry source.Entry) remote.Login {
	hasUser := s.Username != "" || s.PasswordFile != ""
	switch {
	case hasUser && s.APIKeyFile != "":
		entry.Fail("", "has both apiKeyFile and a user: keep apiKeyFile, or else username and passwordFile")
	case hasUser && (s.Username == "" || strings.Contains(s.Username, ":")):
		entry.Fail("username", "is missing or has a colon: give the name of the user whose password is in passwordFile")
	case entry.WithoutSecrets:
	case hasUser:
		password, _ := entry.Secret("passwordFile", s.PasswordFile, "")
		return remote.Login{User: s.Username, Secret: password}
	default:
		return remote.Login{Secret: s.apiKey(entry)}
	}
	return remote.Login{}
}

func (s *Section) apiKey(entry source.Entry) string {
	key, _ := entry.Secret("apiKeyFile", s.APIKeyFile, "")
	isForeign := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }
	if strings.ContainsFunc(key, isForeign) {
		entry.Fail("apiKeyFile", "has spaces, quotes or other signs that no API key has: put only the key in the file")
	}
	return key
}
