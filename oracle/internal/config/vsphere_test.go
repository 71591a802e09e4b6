package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVSphereSection(t *testing.T) {
	f := newFolder(t)
	f.write("two-lines.password", "headroom@vsphere.local\n"+secretMark)
	host := func(settings string) string {
		return "hosts:\n  - {name: vc, providerID: vsphere, vsphere: {url: vc.lan, " + settings + "}}\n"
	}
	_, err := f.load(host("username: a"), map[string]string{"VSPHERE_PASSWORD": secretMark})
	require.NoError(t, err)

	for settings, want := range map[string]string{
		"passwordFile: vc.password": "vsphere.username: is missing",
		"username: a":               "or set VSPHERE_PASSWORD",
		"username: a, passwordFile: two-lines.password":         "vsphere.passwordFile: has several lines",
		"username: a, passwordFile: vc.password, vsanCopies: 0": "vsphere.vsanCopies: 0 is out of range",
	} {
		_, err := f.load(host(settings), nil)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), secretMark)
	}
}
