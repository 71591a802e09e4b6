package talosnode_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/headroom-oracle/headroom/internal/talosnode"
)

type amounts map[corev1.ResourceName]string

// allocatableCases have what a real Node would show, worked out from the rules of Talos and the kubelet.
var allocatableCases = map[string]struct {
	site
	want amounts
}{
	"defaults": {site{}, amounts{"cpu": "3950m", "memory": "7460Mi", "ephemeral-storage": "34568Mi", "pods": "110"}},
	"one reservation drops Talos's others": {
		site{base: []string{kubeletConfig("systemReserved: {cpu: '1'}, maxPods: 250")}},
		amounts{"cpu": "3", "memory": "7844Mi", "ephemeral-storage": "34824Mi", "pods": "250"},
	},
	"a flag replaces the config's map": {
		site{cluster: []string{kubeletArgs("kube-reserved: memory=1Gi, max-pods: '20'")}, base: []string{kubeletConfig("kubeReserved: {cpu: '2'}, maxPods: 50")}},
		amounts{"cpu": "3950m", "memory": "6436Mi", "pods": "20"},
	},
	"a repeated flag adds up":       {site{base: []string{kubeletArgs("kube-reserved: [cpu=1, memory=1Gi]")}}, amounts{"cpu": "2950m", "memory": "6436Mi"}},
	"one threshold drops the other": {site{base: []string{kubeletConfig("evictionHard: {memory.available: 1Gi}")}}, amounts{"memory": "6536Mi", "ephemeral-storage": "38438Mi"}},
	"thresholds merged with the defaults": {
		site{base: []string{kubeletConfig("evictionHard: {memory.available: 1Gi}, mergeDefaultEvictionSettings: true")}},
		amounts{"memory": "6536Mi", "ephemeral-storage": "34568Mi"},
	},
	"a deleted reservation": {
		site{cluster: []string{kubeletConfig("systemReserved: {memory: 4Gi}")}, base: []string{kubeletConfig("systemReserved: {$patch: delete}")}},
		amounts{"memory": "7460Mi"},
	},
	"pods for each core":      {site{base: []string{kubeletConfig("podsPerCore: 10")}}, amounts{"pods": "40"}},
	"reserved CPUs":           {site{base: []string{kubeletConfig("cpuManagerPolicy: static, reservedSystemCPUs: 0-1")}}, amounts{"cpu": "2"}},
	"reserved CPUs by a flag": {site{base: []string{kubeletArgs("reserved-cpus: '0,2-3,3', kube-reserved: cpu=500m")}}, amounts{"cpu": "1"}},
	"the kubelet's document": {
		site{createdOn: "1.14.0", cluster: []string{document("KubeletConfig", "config: {maxPods: 200, systemReserved: {cpu: '1', memory: 2Gi}}")}},
		amounts{"cpu": "3", "memory": "5796Mi", "pods": "200"},
	},

	"huge pages by sysctl":          {site{base: []string{"machine: {sysctls: {vm.nr_hugepages: '1024'}}"}}, amounts{"memory": "5412Mi", "hugepages-2Mi": "2Gi"}},
	"huge pages by kernel argument": {site{kernelArgs: []string{"hugepagesz=1G", "hugepages=2"}}, amounts{"memory": "5412Mi", "hugepages-1Gi": "2Gi"}},
	"huge pages of both sizes": {
		site{kernelArgs: []string{"hugepages=512 hugepagesz=1G hugepages=0:1"}},
		amounts{"memory": "5412Mi", "hugepages-1Gi": "1Gi", "hugepages-2Mi": "1Gi"},
	},
	"a sysctl counts pages of the default size": {
		site{kernelArgs: []string{"default_hugepagesz=1G", "hugepages=1"}, base: []string{"machine: {sysctls: {vm/nr_hugepages: '2'}}"}},
		amounts{"memory": "5412Mi", "hugepages-1Gi": "2Gi"},
	},
	"huge pages by sysfs": {
		site{base: []string{"machine: {sysfs: {kernel.mm.hugepages.hugepages-1048576kB.nr_hugepages: '2'}}"}},
		amounts{"memory": "5412Mi", "hugepages-1Gi": "2Gi"},
	},
	"huge pages by the documents of 1.14": {
		site{createdOn: "1.14.0", base: []string{
			document("SysctlConfig", "params: {vm.nr_hugepages: '512'}"),
			document("SysfsConfig", "params: {devices.system.node.node0.hugepages.hugepages-1048576kB.nr_hugepages: '1'}"),
			"machine: {sysctls: {vm.nr_hugepages: '8'}}",
		}},
		amounts{"memory": "5412Mi", "hugepages-1Gi": "1Gi", "hugepages-2Mi": "1Gi"},
	},

	"EPHEMERAL of a size":       {site{base: []string{ephemeral("maxSize: 10GiB")}}, amounts{"ephemeral-storage": "8902Mi"}},
	"EPHEMERAL of a percentage": {site{base: []string{ephemeral("maxSize: 50%")}}, amounts{"ephemeral-storage": "17127Mi"}},
	"EPHEMERAL that leaves room": {
		site{disksGiB: []int{100}, base: []string{ephemeral("maxSize: -60GiB")}}, amounts{"ephemeral-storage": "34568Mi"},
	},
	"EPHEMERAL that leaves a percentage": {site{base: []string{ephemeral("maxSize: -25%")}}, amounts{"ephemeral-storage": "25848Mi"}},
	"bytes outlast a later percentage": {
		site{cluster: []string{ephemeral("maxSize: 10GiB")}, base: []string{ephemeral("maxSize: 90%")}}, amounts{"ephemeral-storage": "8902Mi"},
	},
	"EPHEMERAL on the second disk": {
		site{disksGiB: []int{16, 300}, base: []string{ephemeral("diskSelector: {match: '!system_disk'}, grow: true")}},
		amounts{"ephemeral-storage": "276166Mi"},
	},
	"EPHEMERAL on a disk of some size": {
		site{disksGiB: []int{16, 50, 300}, base: []string{ephemeral(`diskSelector: {match: 'disk.transport == "virtio" && disk.size > 100u * GB'}`)}},
		amounts{"ephemeral-storage": "276166Mi"},
	},
	"a later patch drops the selector": {
		site{disksGiB: []int{40, 300}, cluster: []string{ephemeral("diskSelector: {match: '!system_disk'}")}, base: []string{ephemeral("grow: true")}},
		amounts{"ephemeral-storage": "34568Mi"},
	},
	"a volume for the kubelet": {
		site{createdOn: "1.14.0", base: []string{document("VolumeConfig", "name: KUBELET, provisioning: {maxSize: 10GiB}")}},
		amounts{"ephemeral-storage": "8902Mi"},
	},
	"a volume that comes before EPHEMERAL": {
		site{createdOn: "1.14.0", disksGiB: []int{100}, base: []string{document("VolumeConfig", "name: CRI, provisioning: {maxSize: 60GiB}")}},
		amounts{"ephemeral-storage": "34568Mi"},
	},
}

func TestAllocatableIsWithinFivePercentAndNeverAbove(t *testing.T) {
	for name, c := range allocatableCases {
		t.Run(name, func(t *testing.T) {
			p, node := c.judge(t)
			assert.Empty(t, p.Warnings)
			for name, text := range c.want {
				want := amount(corev1.ResourceList{name: resource.MustParse(text)}, name)
				assert.InEpsilon(t, want, amount(node.Allocatable, name), 0.001, "the simulator's %s", name)
				assert.LessOrEqual(t, amount(p.Allocatable(), name), want, name)
				assert.GreaterOrEqual(t, amount(p.Allocatable(), name), 0.95*want, name)
			}
		})
	}
}

func TestHugePagesThatDependOnTheBootLoaderAreNotOffered(t *testing.T) {
	for _, grub := range []bool{false, true} {
		p, _ := site{createdOn: "1.11.6", grub: grub, base: []string{"machine: {install: {extraKernelArgs: [hugepages=1024]}}"}}.judge(t)
		assert.NotContains(t, p.Capacity, corev1.ResourceName("hugepages-2Mi"))
		assert.InEpsilon(t, 5412<<20, amount(p.Allocatable(), "memory"), 0.05)
		requireWarning(t, p, "base-0", "GRUB")
	}
}

func TestAnUncertainDiskIsTakenToBeTheSmallest(t *testing.T) {
	p, _ := site{disksGiB: []int{100, 20}, base: []string{ephemeral(`diskSelector: {match: 'disk.transport == "virtio"'}`)}}.judge(t)
	assert.Less(t, amount(p.Capacity, "ephemeral-storage"), float64(20<<30))
	requireWarning(t, p, "base-0", "smallest")
}

func TestADiskThatIsNotKnownOffersNoStorage(t *testing.T) {
	s := site{base: []string{ephemeral("diskSelector: {match: '!system_disk'}")}}
	plan, err := talosnode.NewPlan(s.order(t))
	require.NoError(t, err)
	template, err := plan.Template(talosnode.Hardware{Size: s.hardware().Size})
	require.NoError(t, err)
	assert.Zero(t, amount(template.Allocatable(), "ephemeral-storage"))
	requireWarning(t, prediction{Template: template}, "base-0", "not known")
}

func TestAnUnknownSizeIsNoError(t *testing.T) {
	for name, c := range allocatableCases {
		plan, err := talosnode.NewPlan(c.order(t))
		require.NoError(t, err, name)
		_, err = plan.Template(talosnode.Hardware{})
		assert.NoError(t, err, name)
	}
}

func TestHugePagesArePricedOnceAsMemory(t *testing.T) {
	plain, _ := site{}.judge(t)
	huge, _ := site{kernelArgs: []string{"hugepages=1024"}}.judge(t)
	assert.Equal(t, talosnode.Price(plain.Capacity), talosnode.Price(huge.Capacity))
	assert.InDelta(t,
		talosnode.PodPrice(corev1.ResourceList{"memory": resource.MustParse("3Gi")}),
		talosnode.PodPrice(corev1.ResourceList{"memory": resource.MustParse("1Gi"), "hugepages-2Mi": resource.MustParse("2Gi")}), 1e-9)
}
