// Package proxmox reads a Proxmox VE cluster through one of its nodes. It only ever sends GET.
package proxmox

import (
	"log/slog"
	"regexp"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/clustered"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

// tokenVariable stands in for tokenFile where only one host is a Proxmox cluster.
const tokenVariable = "PROXMOX_TOKEN"

// tokenForm is user@realm!name=secret. A user's name may itself hold an @.
var tokenForm = regexp.MustCompile(`^([^\s:/="']+@[A-Za-z][\w.-]+)!([A-Za-z][\w.-]+)=[\w-]+$`)

// Section is the `proxmox` key of a host. It implements source.Section.
type Section struct {
	remote.Settings `yaml:",inline"`

	TokenFile string `yaml:"tokenFile"`
	// HugePages is what each node sets aside at boot, which the API does not tell.
	HugePages userfile.Size `yaml:"hugePages"`
}

// Platform implements source.Section.
func (*Section) Platform() platform.Platform {
	return clustered.Speaking(providerdata.Proxmox, "storage_selector")
}

// DefaultARCFloor is the size to which Proxmox's installer limits the cache.
func (*Section) DefaultARCFloor() model.Portion {
	return model.Portion{Percent: 10, PercentCap: 16 * model.GiB}
}

// Guide implements source.Guided.
func (*Section) Guide() source.Guide {
	return source.Guide{
		Product: "Proxmox", HostName: "pve", ProviderID: "proxmox", Secret: "token",
		HowToLogIn: "Make one with these commands on a node, and write it as headroom@pve!oracle=SECRET:\n" +
			"  pveum user add headroom@pve\n" +
			"  pveum user token add headroom@pve oracle\n" +
			"  pveum acl modify / --roles PVEAuditor --users headroom@pve --tokens 'headroom@pve!oracle'",
		HowToCompare: "run this on that node:\n  pvenode cert info",
	}
}

// Host implements source.Section. It returns a remote.Host.
func (s *Section) Host(entry source.Entry) source.Host {
	var login remote.Login
	if !entry.WithoutSecrets {
		login.Secret = s.token(entry)
	}
	return s.Settings.Host(entry, api{HugePages: model.Bytes(s.HugePages)}, login)
}

func (s *Section) token(entry source.Entry) string {
	var variable string
	if entry.IsOnlyOfItsKind {
		variable = tokenVariable
	}
	token, ok := entry.Secret("tokenFile", s.TokenFile, variable)
	if ok && !tokenForm.MatchString(token) {
		entry.Fail("tokenFile", "the token is not of the form user@realm!name=secret: join its ID and its secret with =, on one line and without quotes")
	}
	return token
}

// api implements remote.API.
type api struct{ HugePages model.Bytes }

func (api) Name() string        { return "Proxmox" }
func (api) DefaultPort() string { return "8006" }

func (a api) Connect(conn *remote.Conn, login remote.Login, _ *slog.Logger) remote.Session {
	return newSession(newClient(conn, login.Secret), a.HugePages)
}
