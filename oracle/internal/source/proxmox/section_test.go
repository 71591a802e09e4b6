package proxmox

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
	"github.com/headroom-oracle/headroom/oracle/internal/source/sourcetest"
)

func TestTheTokensFormIsCheckedAndNeverQuoted(t *testing.T) {
	const secret = "0f0e0d0c-1111-4222-8333-444455556666"
	for token, isRight := range map[string]bool{
		"headroom@pve!oracle=" + secret:             true,
		"ann@example.org@my-ldap!read.er=" + secret: true,
		secret:                                      false,
		"headroom@pve!oracle":                       false,
		"headroom!oracle=" + secret:                 false,
		"headroom@pve!oracle\n" + secret:            false,
		"headroom@pve!oracle = " + secret:           false,
		"PVEAPIToken=headroom@pve!oracle=" + secret: false,
		`"headroom@pve!oracle=` + secret + `"`:      false,
	} {
		file := sourcetest.File{Content: map[string]string{"token": token}}
		section := Section{Settings: remote.Settings{URL: "pve.lan"}, TokenFile: "token"}
		require.Equal(t, "https://pve.lan:8006", section.Host(file.Entry()).(remote.Host).Origin)
		require.Equal(t, isRight, len(file.Mistakes) == 0, token)
		for _, mistake := range file.Mistakes {
			require.Contains(t, mistake, "tokenFile: the token is not of the form user@realm!name=secret")
			require.NotContains(t, mistake, secret)
		}
	}
}
