package talosnode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/internal/sim/talossim"
)

// Fragments of patches, by where they go. They use few keys, so that they collide with each other and with the group's.
var (
	someArgs = []string{
		"node-labels: 'a=flag,zone=flag'", "node-labels: [b=1, 'c=2,a=3']", "node-labels: node-role.kubernetes.io/x=", "node-labels: {$patch: delete}",
		"register-with-taints: 'a=flag:NoSchedule'", "register-with-taints: ['a:NoExecute', 'b=1:NoSchedule']", "register-with-taints: ''",
		"provider-id: theirs", "node-ip: 192.0.2.10", "hostname-override: only", "max-pods: '30'", "reserved-cpus: '1'",
		"system-reserved: cpu=200m", "kube-reserved: [memory=300Mi, ephemeral-storage=1Gi]", "eviction-hard: 'memory.available<5%'",
	}
	someSettings = []string{
		"registerWithTaints: [{key: a, value: config, effect: NoSchedule}]", "registerWithTaints: [{key: b, effect: NoExecute}]",
		"registerWithTaints: {$patch: delete}", "providerID: theirs", "maxPods: 250", "podsPerCore: 20", "reservedSystemCPUs: 0-1",
		"systemReserved: {memory: 1Gi}", "systemReserved: {cpu: 500m}", "systemReserved: {$patch: delete}", "kubeReserved: {cpu: 100m, memory: 200Mi}",
		"evictionHard: {nodefs.available: 15%}", "evictionHard: {memory.available: 500Mi}", "mergeDefaultEvictionSettings: true",
	}
	someLabels  = []string{"a: theirs", "a: ''", "a: {$patch: delete}", "b: '1'", "zone: cellar", "node-role.kubernetes.io/x: ''", "kubernetes.io/hostname: only", "$patch: delete"}
	someTaints  = []string{"a: 'ours:NoSchedule'", "a: NoExecute", "b: '1:NoSchedule'", "c: PreferNoSchedule", "$patch: delete"}
	someVolumes = []string{
		"maxSize: 12GiB", "maxSize: 60%", "maxSize: -5GiB", "maxSize: -30%", "minSize: 25GiB", "grow: false",
		"diskSelector: {match: '!system_disk'}", "diskSelector: {match: 'disk.size > 30u * GiB'}", `diskSelector: {match: 'disk.transport == "virtio"'}`,
	}
	someOthers = []string{
		"machine: {sysctls: {vm.nr_hugepages: '256'}}",
		"machine: {sysfs: {kernel.mm.hugepages.hugepages-1048576kB.nr_hugepages: '1'}}",
		"machine: {network: {interfaces: [{interface: eth0, addresses: [192.0.2.10/24]}]}}",
		"machine: {network: {hostname: only}}",
		"machine: {install: {extraKernelArgs: [hugepagesz=2M, hugepages=128]}}",
		document("SysctlConfig", "params: {vm.nr_hugepages: '128'}"),
		document("HostnameConfig", "auto: 'off', hostname: only"),
		document("LinkConfig", "name: eth1, addresses: [{address: 192.0.2.11/24}]"),
		document("VolumeConfig", "name: KUBELET, provisioning: {maxSize: 8GiB}"),
	}
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

// anySite draws versions, hardware, a group, and patches in the form that the cluster has.
func anySite(t *rapid.T) site {
	created := rapid.IntRange(10, 14).Draw(t, "created on")
	runs := rapid.IntRange(max(created, 11), 14).Draw(t, "runs")
	s := site{
		createdOn: fmt.Sprintf("1.%d.0", created), runs: fmt.Sprintf("1.%d.0", runs),
		cpus: pick(t, 4, 16), memoryGiB: pick(t, 8, 12, 64), disksGiB: pick(t, []int{40}, []int{100}, []int{20, 300}, []int{60, 50, 20}),
		grub:       created < 12 && pick(t, false, true),
		kernelArgs: pick(t, nil, []string{"hugepages=64"}, []string{"hugepagesz=1G", "hugepages=1"}, []string{"sysctl.vm.nr_hugepages=32"}),
		labels:     pick(t, labels{"group": "db"}, labels{"a": "ours"}, labels{"a": "", "b": "2"}, nil),
		defaults:   pick(t, labels{"zone": "nas"}, nil),
		taints:     pick(t, []string{"a=ours:NoSchedule"}, []string{"a=ours:NoSchedule", "a:NoExecute"}, []string{"d:NoExecute"}, nil),
	}
	kubeletIsDocument, nodeIsDocument := created == 14, created == 14
	if runs == 14 && pick(t, false, false, true) {
		s.cluster = append(s.cluster, map[bool]string{false: kubeletToDocument, true: kubeletToLegacy}[kubeletIsDocument])
		kubeletIsDocument = !kubeletIsDocument
	}
	if runs == 14 && pick(t, false, false, true) {
		s.cluster = append(s.cluster, map[bool]string{false: nodeToDocument, true: nodeToLegacy}[nodeIsDocument])
		nodeIsDocument = !nodeIsDocument
	}
	for range rapid.IntRange(0, 8).Draw(t, "patches") {
		layer := pick(t, &s.base, &s.base, &s.cluster)
		*layer = append(*layer, anyPatch(t, kubeletIsDocument, nodeIsDocument))
	}
	return s
}

func anyPatch(t *rapid.T, kubeletIsDocument, nodeIsDocument bool) string {
	either := func(isDocument bool, kind, key, legacy, fields string) string {
		if isDocument {
			return document(kind, key+": {"+fields+"}")
		}
		return fmt.Sprintf(legacy, fields)
	}
	switch pick(t, "args", "settings", "labels", "taints", "volume", "other") {
	case "args":
		return either(kubeletIsDocument, "KubeletConfig", "extraArgs", kubeletArgs("%s"), pick(t, someArgs...))
	case "settings":
		return either(kubeletIsDocument, "KubeletConfig", "config", kubeletConfig("%s"), pick(t, someSettings...))
	case "labels":
		return either(nodeIsDocument, "KubeNodeConfig", "labels", "machine: {nodeLabels: {%s}}", pick(t, someLabels...))
	case "taints":
		return either(nodeIsDocument, "KubeNodeConfig", "taints", "machine: {nodeTaints: {%s}}", pick(t, someTaints...))
	case "volume":
		return ephemeral(pick(t, someVolumes...))
	}
	return pick(t, someOthers...)
}

func TestTheSimulatedNodeKeepsEveryPromise(t *testing.T) {
	judged := 0
	seeded.Check(t, func(t *rapid.T) {
		// One draw is quick, and many break a rule of Talos's, so each check takes several.
		for range 10 {
			if checkSite(t, anySite(t)) {
				judged++
			}
		}
	})
	assert.Greater(t, judged, 400, "most sites must give a Node")
}

// checkSite is false if the user's patches give no Node even without ours.
func checkSite(t *rapid.T, s site) (judged bool) {
	theirs, err := talossim.Boot(s.machine(), append(append([]string{}, s.cluster...), s.base...)...)
	// Our patch mends a kubelet that only its labels or taints would stop.
	mended := strings.Contains(theirs.Failure, "--node-labels") || strings.Contains(theirs.Failure, "unique")
	if err != nil || theirs.Failure != "" && !mended {
		return false
	}
	if _, refusal := s.predict(t); refusal != nil {
		// Only a patch for the whole cluster can force an identity on us.
		if !mended {
			assert.Regexp(t, `cluster-\d gives every machine`, refusal.Error())
		}
		return false
	}
	p, node := s.judge(t)
	warnings := strings.Join(p.Warnings, "\n")
	if strings.Contains(warnings, "GRUB") || strings.Contains(warnings, "smallest") {
		return true
	}
	for name := range node.Allocatable {
		lacking := amount(node.Allocatable, name) - amount(p.Allocatable(), name)
		assert.LessOrEqual(t, lacking, 0.05*amount(node.Capacity, name), "%s is understated", name)
	}
	return true
}
