package proxmox

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
)

func TestRightsThatHideSomethingFailTheRead(t *testing.T) {
	s := newSite(t, pvesim.Config{Guests: []pvesim.Guest{{Name: "web", Pool: "lab"}}})
	all, unpropagated := pvesim.Auditor("/"), pvesim.Auditor("/")
	unpropagated.NoPropagate = true
	only := func(path string, privileges ...string) pvesim.Grant {
		return pvesim.Grant{Path: path, Privileges: privileges}
	}
	for _, c := range []struct {
		want   string
		grants []pvesim.Grant
	}{
		{"lacks VM.Audit on all of /vms", nil},
		{"lacks VM.Audit on all of /vms", []pvesim.Grant{unpropagated}},
		{"lacks Sys.Audit on all of /nodes", []pvesim.Grant{pvesim.Auditor("/vms")}},
		{"lacks Datastore.Audit on all of /storage", []pvesim.Grant{all, pvesim.NoAccess("/storage")}},
		{"lacks Mapping.Audit", []pvesim.Grant{only("/", "VM.Audit", "Sys.Audit", "Datastore.Audit")}},
		{`lacks VM.Audit on "/vms/101"`, []pvesim.Grant{all, only("/vms/101", "Pool.Audit")}},
		{`no access to "/vms/100"`, []pvesim.Grant{all, pvesim.NoAccess("/vms/100")}},
		{`no access to "/pool/lab"`, []pvesim.Grant{all, pvesim.NoAccess("/pool/lab")}},
		{`no access to "/mapping"`, []pvesim.Grant{all, pvesim.NoAccess("/mapping")}},
		{"lacks Sys.Audit on all of /access", []pvesim.Grant{all, pvesim.NoAccess("/access")}},
	} {
		for _, set := range []func(...pvesim.Grant){s.SetRights, s.SetUserRights} {
			set(c.grants...)
			require.ErrorContains(t, s.failure(), c.want)
			set(all)
		}
	}
	s.SetRights(only("/", "VM.Audit", "Sys.Audit", "Datastore.Audit", "Mapping.Audit"), pvesim.NoAccess("/sdn"))
	require.Len(t, s.read().VMs, 1, "these four privileges are enough")

	s.SetTokenRevoked(true)
	require.ErrorContains(t, s.failure(), "the token is refused (401)")
}

func TestDoctorHearsOfTheTokensEndAndOfTooManyRights(t *testing.T) {
	s := newSite(t, pvesim.Config{})
	advice := func() (messages string) {
		examination, err := s.host.Examine(t.Context())
		require.NoError(t, err)
		for _, finding := range examination.Findings("host", nil) {
			messages += finding.Message + "\n"
		}
		return messages
	}
	require.Contains(t, advice(), "change nothing")
	require.NotContains(t, advice(), "login")

	sooner, later := time.Now().AddDate(1, 0, 0), time.Now().AddDate(2, 0, 0)
	for _, ends := range [][2]time.Time{{sooner, {}}, {sooner, later}, {later, sooner}} {
		s.SetTokenExpiry(ends[0], ends[1])
		require.Contains(t, advice(), "the oracle's login is valid until "+sooner.Format(time.DateOnly))
	}
	s.SetRights(pvesim.Administrator("/"))
	require.Contains(t, advice(), "the token may change things")
}
