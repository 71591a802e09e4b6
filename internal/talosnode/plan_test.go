package talosnode_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/talossim"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

type labels = map[string]string

func requireWarning(t *testing.T, p prediction, patchID, words string) {
	t.Helper()
	require.True(t, slices.ContainsFunc(p.Warnings, func(warning string) bool {
		return strings.Contains(warning, "config patch "+patchID+" ") && strings.Contains(warning, words)
	}), "%q", p.Warnings)
}

// ofGroup gives a site a label and a taint of its group's.
func ofGroup(s site) site {
	s.labels, s.taints = labels{"example.org/role": "db"}, []string{"example.org/only=db:NoSchedule"}
	return s
}

var formCases = map[string]struct {
	site
	has, lacks []string
}{
	"1.11":                   {site{createdOn: "1.11.6"}, []string{"machine:"}, []string{"kind:"}},
	"1.13":                   {site{}, []string{"machine:"}, []string{"kind:"}},
	"1.14":                   {site{createdOn: "1.14.0"}, []string{"KubeletConfig", "KubeNodeConfig"}, []string{"machine:"}},
	"upgraded to 1.14":       {site{createdOn: "1.9.5", runs: "1.14.0"}, []string{"machine:"}, []string{"kind:"}},
	"with the kubelet moved": {site{runs: "1.14.0", cluster: []string{kubeletToDocument}}, []string{"KubeletConfig", "nodeLabels:"}, []string{"kubelet:"}},
	"with the Node moved":    {site{runs: "1.14.0", base: []string{nodeToDocument}}, []string{"kubelet:", "KubeNodeConfig"}, []string{"nodeLabels:"}},
	"1.14 moved back":        {site{createdOn: "1.14.0", cluster: []string{kubeletToLegacy, nodeToLegacy}}, []string{"machine:"}, []string{"kind:"}},
}

func TestOurPatchHasTheFormOfTheConfigBeneath(t *testing.T) {
	for name, c := range formCases {
		t.Run(name, func(t *testing.T) {
			p, _ := ofGroup(c.site).judge(t)
			for _, text := range c.has {
				assert.Contains(t, p.own, text)
			}
			for _, text := range c.lacks {
				assert.NotContains(t, p.own, text)
			}
		})
	}
}

// arrivalCases are patches that stand in the way of the group's label, taint or providerID.
var arrivalCases = map[string]struct {
	site
	// labels and taints count what the Node has, ours included.
	labels, taints int
	warning        string
}{
	"the same taint under nodeTaints": {site{base: []string{"machine: {nodeLabels: {rack: a}, nodeTaints: {example.org/only: 'db:NoSchedule'}}"}}, 2, 1, ""},
	"another taint under nodeTaints":  {site{base: []string{"machine: {nodeLabels: {rack: a}, nodeTaints: {old: NoSchedule}}"}}, 1, 1, "may not add"},
	"nodeTaints after an upgrade":     {site{runs: "1.14.0", base: []string{"machine: {nodeLabels: {rack: a}, nodeTaints: {old: NoSchedule}}"}}, 2, 2, ""},
	"taints of 1.14 beside the flag": {
		site{createdOn: "1.14.0", base: []string{document("KubeNodeConfig", "labels: {rack: a}, taints: {old: NoSchedule}"), document("KubeletConfig", "extraArgs: {register-with-taints: 'b:NoExecute'}")}},
		1, 2, "may not add",
	},
	"a role label":            {site{base: []string{"machine: {nodeLabels: {rack: a, node-role.kubernetes.io/worker: ''}}"}}, 1, 1, "may not set"},
	"a role label in a flag":  {site{base: []string{kubeletArgs("node-labels: 'rack=a,node-role.kubernetes.io/worker='")}}, 2, 1, "left out"},
	"a role label, deleted":   {site{cluster: []string{"machine: {nodeLabels: {rack: a, node-role.kubernetes.io/x: ''}}"}, base: []string{"machine: {nodeLabels: {node-role.kubernetes.io/x: {$patch: delete}}}"}}, 2, 1, ""},
	"the flag for taints":     {site{base: []string{kubeletArgs("register-with-taints: 'example.org/slow=yes:PreferNoSchedule'")}}, 1, 2, ""},
	"the flag as a list":      {site{base: []string{kubeletArgs("register-with-taints: ['a:NoSchedule', 'b:NoSchedule,c:NoExecute'], node-labels: [a=1, b=2]")}}, 3, 3, ""},
	"an empty flag":           {site{createdOn: "1.12.11", base: []string{kubeletArgs("register-with-taints: ''")}}, 1, 1, ""},
	"our label in their flag": {site{base: []string{kubeletArgs("node-labels: 'example.org/role=web,rack=a'")}}, 2, 1, ""},
	"our taint, other value":  {site{base: []string{kubeletConfig("registerWithTaints: [{key: example.org/only, value: web, effect: NoSchedule}]")}}, 1, 1, ""},
	"a taint in two patches":  {site{base: slices.Repeat([]string{kubeletConfig("registerWithTaints: [{key: a, effect: NoSchedule}]")}, 2)}, 1, 2, ""},
	"their providerID":        {site{base: []string{kubeletArgs("provider-id: 'metal://one'")}}, 1, 1, ""},
}

func TestOurLabelsAndTaintsArriveWhateverThePatchesHold(t *testing.T) {
	for name, c := range arrivalCases {
		t.Run(name, func(t *testing.T) {
			p, node := ofGroup(c.site).judge(t)
			assert.Len(t, node.Labels, c.labels)
			assert.Len(t, node.Taints, c.taints)
			if c.warning == "" {
				assert.Empty(t, p.Warnings)
			} else {
				requireWarning(t, p, "base-0", c.warning)
			}
		})
	}
}

func TestLaterEditsForTheClusterReachOurNodes(t *testing.T) {
	patch := func(value string) string {
		return "machine: {nodeLabels: {rack: " + value + ", zone: " + value + "}, kubelet: {extraArgs: {node-labels: row=" + value + "}}}"
	}
	s := site{cluster: []string{patch("a")}, labels: labels{"on": "true"}, defaults: labels{"zone": "nas", "size": "10"}}
	p, _ := s.judge(t)
	node, err := talossim.Boot(s.machine(), patch("b"), p.own)
	require.NoError(t, err)
	assert.Equal(t, labels{"rack": "b", "zone": "b", "row": "b", "on": "true", "size": "10"}, node.Labels)
}

// identityCases each give the base's one machine something with "only" or 192.0.2.10 in it.
var identityCases = map[string]site{
	"an address":         {base: []string{"machine: {network: {interfaces: [{deviceSelector: {physical: true}, dhcp: false, addresses: [192.0.2.10/24]}]}}"}},
	"a VLAN's address":   {base: []string{"machine: {network: {interfaces: [{interface: eth0, dhcp: true, vlans: [{vlanId: 5, cidr: 192.0.2.10/24}]}]}}"}},
	"an aliased value":   {createdOn: "1.11.6", base: []string{"machine: {network: {hostname: &name only, nameservers: [192.0.2.53]}, kubelet: {extraArgs: {hostname-override: *name}}}"}},
	"a link document":    {base: []string{document("LinkConfig", "name: eth0, addresses: [{address: 192.0.2.10/24}]")}},
	"a bond's MAC":       {base: []string{document("BondConfig", "name: only, links: [eth0], bondMode: active-backup, hardwareAddr: '02:00:00:00:00:01'")}},
	"an alias by MAC":    {base: []string{document("LinkAliasConfig", `name: only, selector: {match: 'mac(link.permanent_addr) == "02:00:00:00:00:01"'}`)}},
	"a hostname of 1.12": {base: []string{document("HostnameConfig", "auto: 'off', hostname: only")}},
	"node-ip":            {base: []string{kubeletArgs("node-ip: 192.0.2.10, max-pods: '50'")}},
	"flags of 1.14":      {createdOn: "1.14.0", base: []string{document("KubeletConfig", "extraArgs: {node-ip: [192.0.2.10], hostname-override: only}")}},
	"a subnet of one":    {base: []string{"machine: {kubelet: {nodeIP: {validSubnets: [192.0.2.10/32, 198.51.100.0/24]}}}"}},
	"kernel arguments":   {createdOn: "1.11.6", grub: true, base: []string{"machine: {install: {extraKernelArgs: [quiet, 'ip=192.0.2.10::192.0.2.1:255.255.255.0::eth0:off', talos.hostname=only]}}"}},
}

func TestWhatBelongsToOneMachineIsNotCopied(t *testing.T) {
	for name, s := range identityCases {
		t.Run(name, func(t *testing.T) {
			p, _ := s.judge(t)
			assert.NotRegexp(t, `only|192\.0\.2\.10`, strings.Join(p.copies, "\n"))
			requireWarning(t, p, "base-0", "gives a machine")
		})
	}
}

func TestACopyLosesEveryLinkSettingAndNothingElse(t *testing.T) {
	const untouched = "# A comment stays.\nmachine: {nodeLabels: {rack: a}}\n"
	p, node := site{base: []string{
		untouched,
		document("LinkConfig", "name: eth0, mtu: 9000"),
		document("LinkConfig", "name: eth0, addresses: [{address: 192.0.2.10/24}]") + "---\nmachine: {nodeLabels: {version: 1.10}}",
	}}.judge(t)
	require.Len(t, p.copies, 2)
	assert.Equal(t, untouched, p.copies[0])
	assert.NotContains(t, p.copies[1], "LinkConfig")
	assert.Equal(t, labels{"rack": "a", "version": "1.10"}, node.Labels)
}

func TestWhatEveryMachineMayHaveIsKept(t *testing.T) {
	for _, patch := range []string{
		"machine: {network: {interfaces: [{interface: eth0, dhcp: true, mtu: 9000}, {interface: dns, dummy: true, addresses: [" + sharedAddress + "]}]}}",
		"machine: {kubelet: {nodeIP: {validSubnets: [192.0.2.0/24, '!192.0.2.9/32']}}}",
		document("DHCPv4Config", "name: eth0"),
	} {
		p, _ := site{base: []string{patch}, kernelArgs: []string{"ip=dhcp", "ip=:::::eth0:dhcp", "ip=::[2001:db8::1]:::eth0:dhcp"}}.judge(t)
		assert.Equal(t, []string{patch}, p.copies)
		assert.Empty(t, p.Warnings)
	}
	_, err := site{cluster: []string{
		"machine: {network: {interfaces: [{interface: lo, addresses: [192.0.2.80/32]}]}}",
		"machine: {network: {interfaces: [{deviceSelector: {hardwareAddr: '02:00:00:00:00:01'}, addresses: [192.0.2.10/24]}]}}",
	}}.predict(t)
	assert.NoError(t, err)
}

func TestARefusalNamesItsCause(t *testing.T) {
	for want, s := range map[string]site{
		`"latest" is no version`:                    {runs: "latest"},
		`"v2.0.0" is no version`:                    {createdOn: "2.0.0"},
		"base-0 cannot be read":                     {base: []string{"- op: add"}},
		"base-1 cannot be read":                     {base: []string{"", "machine: &loop {again: *loop}"}},
		"cluster-0 .* both machine.kubelet and":     {createdOn: "1.14.0", cluster: []string{kubeletConfig("maxPods: 1")}},
		"base-0 .* both machine.kubelet and":        {runs: "1.14.0", base: []string{document("KubeletConfig", "config: {}")}},
		"base-0 .* both machine.nodeLabels and":     {createdOn: "1.14.0", base: []string{"machine: {nodeLabels: {a: b}}"}},
		"base-0 has a SysctlConfig":                 {base: []string{document("SysctlConfig", "params: {a: b}")}},
		"base-0 sets skipNodeRegistration":          {base: []string{"machine: {kubelet: {skipNodeRegistration: true}}"}},
		"base-0: .* is no valid label":              {base: []string{"machine: {nodeLabels: {a: 'b c'}}"}},
		"base-0: .* write it as a:NoSchedule":       {base: []string{kubeletArgs("register-with-taints: 'a:noschedule'")}},
		"base-0 .* kubeReserved that is no quantit": {base: []string{kubeletConfig("kubeReserved: {memory: lots}")}},
		"base-0 reserves CPU 4":                     {base: []string{kubeletConfig("reservedSystemCPUs: 0-4")}},
		"base-0 .* no list of CPUs":                 {base: []string{kubeletConfig("reservedSystemCPUs: 0-2000000000")}},
		"base-0 leaves no disk":                     {base: []string{ephemeral("diskSelector: {match: '!system_disk'}")}},
		"base-0 has a diskSelector":                 {base: []string{ephemeral("diskSelector: {match: '&&'}")}},
		"huge pages leave nothing":                  {kernelArgs: []string{"hugepagesz=1G", "hugepages=8"}},
		"cluster-0 gives every machine .* hostname": {createdOn: "1.11.6", cluster: []string{"machine: {network: {hostname: only}}"}},
		"cluster-0 gives every machine .* address":  {cluster: []string{document("LinkConfig", "name: eth0, addresses: [{address: 192.0.2.10/24}]")}},
		"class worker gives every machine":          {kernelArgs: []string{"ip=[2001:db8::10]::[2001:db8::1]:64::eth0:off"}},
		"class worker .* talos.hostname":            {kernelArgs: []string{"quiet talos.hostname=only"}},
	} {
		p, err := s.predict(t)
		require.Error(t, err, want)
		assert.Regexp(t, want, err.Error())
		assert.NotEmpty(t, p.Capacity, "a template comes with the refusal")
	}
	_, err := talosnode.NewPlan(talosnode.Order{Runs: "1.13.9"})
	assert.ErrorContains(t, err, "has not shown its Talos version")
}

func TestANewerTalosIsPredictedWithAWarning(t *testing.T) {
	p, _ := ofGroup(site{createdOn: "1.15.0"}).judge(t)
	require.Len(t, p.Warnings, 1)
	assert.Contains(t, p.Warnings[0], "rules of 1.14")
}
