package talosnode_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/sim/talossim"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

const providerID = "omni://prod/prod-db-hr2345abcd"

// site is a cluster and a group. Left empty, it runs Talos 1.13 on 4 vCPUs, 8 GiB and a disk of 40 GiB.
type site struct {
	createdOn, runs  string
	cluster, base    []string
	kernelArgs       []string
	cpus, memoryGiB  int
	disksGiB         []int
	grub             bool
	labels, defaults map[string]string
	taints           []string
}

func (s site) machine() talossim.Machine {
	createdOn := cmp.Or(s.createdOn, "1.13.9")
	disks := s.disksGiB
	if disks == nil {
		disks = []int{40}
	}
	return talossim.Machine{
		CreatedOn: "v" + createdOn, Runs: cmp.Or(s.runs, createdOn), KernelArgs: s.kernelArgs, GRUB: s.grub,
		CPUs: cmp.Or(s.cpus, 4), MemoryMiB: cmp.Or(s.memoryGiB, 8) << 10, DisksGiB: disks,
	}
}

func (s site) hardware() talosnode.Hardware {
	machine := s.machine()
	hardware := talosnode.Hardware{
		Size:          talosnode.Size{CPUs: int64(machine.CPUs), Memory: int64(machine.MemoryMiB) << 20, Disk: int64(machine.DisksGiB[0]) << 30},
		AllDisksKnown: true,
	}
	for _, size := range machine.DisksGiB[1:] {
		hardware.OtherDisks = append(hardware.OtherDisks, int64(size)<<30)
	}
	return hardware
}

// order names the patches cluster-0, base-0 and so on.
func (s site) order(t require.TestingT) talosnode.Order {
	named := func(layer string, texts []string) (patches []talosnode.Patch) {
		for i, text := range texts {
			patches = append(patches, talosnode.Patch{ID: fmt.Sprint(layer, "-", i), Data: text})
		}
		return patches
	}
	order := talosnode.Order{
		CreatedOn: s.machine().CreatedOn, Runs: s.machine().Runs, Class: "worker", KernelArgs: s.kernelArgs,
		ClusterPatches: named("cluster", s.cluster), BasePatches: named("base", s.base), Labels: s.labels, DefaultLabels: s.defaults,
	}
	for _, text := range s.taints {
		taint, err := talosnode.ParseTaint(text)
		require.NoError(t, err)
		order.Taints = append(order.Taints, taint)
	}
	return order
}

// prediction is what talosnode says for a site.
type prediction struct {
	talosnode.Template
	copies []string
	own    string
}

func (s site) predict(t require.TestingT) (p prediction, refusal error) {
	plan, planErr := talosnode.NewPlan(s.order(t))
	template, templateErr := plan.Template(s.hardware())
	own, err := plan.OwnPatch(providerID)
	require.NoError(t, err)
	p = prediction{Template: template, own: own}
	for _, patch := range plan.Copies {
		p.copies = append(p.copies, patch.Data)
	}
	return p, cmp.Or(planErr, templateErr)
}

// patches are all that a new machine gets, in order.
func (s site) patches(p prediction) []string {
	return slices.Concat(s.cluster, p.copies, []string{p.own})
}

// judge boots the simulated Talos on our patches, and requires that the Node keeps the template's promise.
func (s site) judge(t require.TestingT) (prediction, talossim.Node) {
	p, err := s.predict(t)
	require.NoError(t, err)
	node, err := talossim.Boot(s.machine(), s.patches(p)...)
	require.NoError(t, err, p.own)
	require.Empty(t, node.Failure, p.own)

	assert.Equal(t, providerID, node.ProviderID)
	assert.Equal(t, node.Labels, p.Labels, p.own)
	assert.ElementsMatch(t, node.Taints, p.Taints, p.own)
	assert.Subset(t, node.Taints, s.order(t).Taints)
	for key, value := range s.labels {
		assert.Equal(t, map[string]string{key: value}, only(node.Labels, key))
	}
	for key := range s.defaults {
		assert.Contains(t, node.Labels, key)
	}
	assert.Empty(t, node.Hostname)
	assert.Empty(t, slices.DeleteFunc(node.Addresses, func(address string) bool { return address == sharedAddress }))
	for name, predicted := range p.Allocatable() {
		actual := node.Allocatable[name]
		assert.LessOrEqual(t, predicted.Cmp(actual), 0, "%s is overstated: %s of %s", name, predicted.String(), actual.String())
	}
	return p, node
}

// sharedAddress is one that every machine may have.
const sharedAddress = "169.254.20.10/32"

func only(labels map[string]string, key string) map[string]string {
	labels = maps.Clone(labels)
	maps.DeleteFunc(labels, func(other, _ string) bool { return other != key })
	return labels
}

func amount(list corev1.ResourceList, name corev1.ResourceName) float64 {
	quantity := list[name]
	return quantity.AsApproximateFloat64()
}

// document is a Talos document of a kind, with more fields in flow style.
func document(kind, fields string) string {
	return fmt.Sprintf("{apiVersion: v1alpha1, kind: %s, %s}\n", kind, fields)
}

func ephemeral(provisioning string) string {
	return document("VolumeConfig", "name: EPHEMERAL, provisioning: {"+provisioning+"}")
}

func kubeletConfig(fields string) string {
	return "machine: {kubelet: {extraConfig: {" + fields + "}}}\n"
}
func kubeletArgs(fields string) string { return "machine: {kubelet: {extraArgs: {" + fields + "}}}\n" }

// The patches with which a user moves a cluster from one form to the other.
var (
	kubeletToDocument = "machine: {kubelet: {$patch: delete}}\n---\n" + document("KubeletConfig", "image: 'ghcr.io/siderolabs/kubelet:v1.34.1'")
	nodeToDocument    = document("KubeNodeConfig", "labels: {moved: 'yes'}")
	kubeletToLegacy   = document("KubeletConfig", "$patch: delete") + "---\nmachine: {kubelet: {image: 'ghcr.io/siderolabs/kubelet:v1.34.1'}}\n"
	nodeToLegacy      = document("KubeNodeConfig", "$patch: delete")
)
