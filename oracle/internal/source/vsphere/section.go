// Package vsphere reads a vCenter over its SOAP API, and changes nothing there.
//
// Each ESXi host is a node, and each datastore a storage.
package vsphere

import (
	"log/slog"
	"strings"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/clustered"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

// mostVSANCopies is that of a policy which mirrors for three failures at each of two sites.
const mostVSANCopies = 8

// Section is the `vsphere` key of a host. It implements source.Section.
type Section struct {
	remote.Settings `yaml:",inline"`
	Username        string `yaml:"username"`
	PasswordFile    string `yaml:"passwordFile"`
	VSANCopies      *int64 `yaml:"vsanCopies"`
}

// Platform implements source.Section.
func (*Section) Platform() platform.Platform {
	return clustered.Speaking(providerdata.VSphere, "datastore")
}

// DefaultARCFloor is nothing, since ESXi has no ZFS.
func (*Section) DefaultARCFloor() model.Portion { return model.Portion{} }

// Host implements source.Section.
func (s *Section) Host(entry source.Entry) source.Host {
	login := remote.Login{User: strings.TrimSpace(s.Username)}
	if login.User == "" {
		entry.Fail("username", "is missing: give the user with its domain, such as headroom@vsphere.local")
	}
	if !entry.WithoutSecrets {
		login.Secret = s.password(entry)
	}
	var vCenter api
	if s.VSANCopies != nil {
		vCenter.VSANCopies = *s.VSANCopies
		if vCenter.VSANCopies < 1 || vCenter.VSANCopies > mostVSANCopies {
			entry.Fail("vsanCopies", "%d is out of range: give how often vSAN stores a disk, from 1 to %d", vCenter.VSANCopies, mostVSANCopies)
		}
	}
	return s.Settings.Host(entry, vCenter, login)
}

func (s *Section) password(entry source.Entry) string {
	var variable string
	if entry.IsOnlyOfItsKind {
		variable = "VSPHERE_PASSWORD"
	}
	password, _ := entry.Secret("passwordFile", s.PasswordFile, variable)
	if strings.ContainsAny(password, "\r\n") {
		entry.Fail("passwordFile", "has several lines: put the password in it, and nothing else")
	}
	return password
}

// api implements remote.API.
type api struct {
	// VSANCopies is 0 where the configuration does not say.
	VSANCopies int64
}

func (api) Name() string        { return "vCenter" }
func (api) DefaultPort() string { return "443" }

func (a api) Connect(conn *remote.Conn, login remote.Login, _ *slog.Logger) remote.Session {
	return &session{conn: conn, login: login, vsanCopies: a.VSANCopies}
}
