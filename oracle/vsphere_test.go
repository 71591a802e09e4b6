package oracle

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/types"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/internal/sim/vcentersim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// watchVCenter runs an oracle without Omni. It keeps nothing back, so that no margin can hide a mistake.
func watchVCenter(t tester, vCenter *vcentersim.VCenter, classes map[string]string) *Server {
	t.Helper()
	host := fmt.Sprintf("name: vc, vsphere: {url: %q, username: %q, passwordFile: vc.password, fingerprint: '%x'},"+
		" memory: {systemReserve: 0, vmOverhead: 0}, disk: {keepFree: 0%%}", vCenter.URL, vcentersim.User, sha256.Sum256(vCenter.Certificate().Raw))
	return watchHost(t, "vsphere", host, classes, map[string]string{"vc.password": vcentersim.Password})
}

func onceIn(t *rapid.T, label string, chances int) bool {
	return rapid.SampledFrom(append(make([]bool, chances-1), true)).Draw(t, label)
}

func drawESXi(t *rapid.T, name string) vcentersim.Host {
	host := vcentersim.Host{
		Name: name, Memory: between(t, "RAM", 32<<10, 160<<10) * vcentersim.MiB, Threads: int16(between(t, "threads", 6, 48)),
		InMaintenance: onceIn(t, "maintenance", 10), Disconnected: onceIn(t, "disconnected", 10),
	}
	for i := range between(t, "GPUs", 0, 3) {
		host.Devices = append(host.Devices, vcentersim.Device{Address: fmt.Sprintf("0000:%02x:00.0", i), Label: "gpu"})
	}
	return host
}

func drawVMDKs(t *rapid.T) (disks []vcentersim.Disk) {
	for range between(t, "disks", 1, 3) {
		disks = append(disks, vcentersim.Disk{Size: between(t, "size", 1, 60) * vcentersim.GiB, Thin: rapid.Bool().Draw(t, "thin")})
	}
	return disks
}

// drawVCenter has one or two clusters. All hosts mount the datastore san, and each cluster's first host has one to itself.
func drawVCenter(t *rapid.T) vcentersim.Config {
	config := vcentersim.Config{Seed: rapid.Uint64().Draw(t, "seed")}
	san := vcentersim.Datastore{Name: "san", Size: between(t, "SAN", 1500, 12000) * vcentersim.GiB, Files: between(t, "files", 0, 500) * vcentersim.GiB, VSAN: onceIn(t, "vSAN", 4)}
	for c := range between(t, "clusters", 1, 2) {
		cluster := vcentersim.Cluster{
			Datacenter: "lab", Name: fmt.Sprint("cluster", c),
			DRS: rapid.SampledFrom([]types.DrsBehavior{types.DrsBehaviorFullyAutomated, "", types.DrsBehaviorManual}).Draw(t, "DRS"),
		}
		for h := range between(t, "hosts", 2, 4) {
			host := drawESXi(t, fmt.Sprintf("esx%d-%d", c, h))
			cluster.Hosts, san.Hosts = append(cluster.Hosts, host), append(san.Hosts, host.Name)
			if rapid.Bool().Draw(t, "has a guest") {
				guest := vcentersim.VM{
					Name: "guest-" + host.Name, Host: host.Name, Datastore: "san", CPUs: 4, Memory: between(t, "guest's RAM", 1, 32) * vcentersim.GiB, Disks: drawVMDKs(t),
					Power: rapid.SampledFrom([]types.VirtualMachinePowerState{"poweredOn", "suspended", "poweredOff"}).Draw(t, "power"),
				}
				if len(host.Devices) > 0 && guest.Power == "poweredOn" && rapid.Bool().Draw(t, "has a GPU") {
					guest.Labels = []string{"gpu"}
				}
				config.VMs = append(config.VMs, guest)
			}
		}
		cluster.HA = rapid.SampledFrom([]*vcentersim.HA{nil, {MemoryPercent: 25}, {HostFailures: 1}, {FailoverHost: cluster.Hosts[1].Name}}).Draw(t, "HA")
		config.Clusters = append(config.Clusters, cluster)
		config.Datastores = append(config.Datastores, vcentersim.Datastore{
			Name: "local-" + cluster.Name, Hosts: []string{cluster.Hosts[0].Name}, Size: between(t, "local", 200, 2000) * vcentersim.GiB,
		})
	}
	config.Datastores = append(config.Datastores, san)
	config.VMs = append(config.VMs, vcentersim.VM{Name: "talos", Host: san.Hosts[0], Datastore: "san", Memory: 2 * vcentersim.GiB, Disks: drawVMDKs(t), IsTemplate: true})
	return config
}

func drawVSphereClass(t *rapid.T, cluster string) string {
	data := fmt.Sprintf("datacenter: lab, resource_pool: %s, datastore: %s, template: talos, cpu: %d, memory: %d, disk_size: %d",
		fmt.Sprintf(rapid.SampledFrom([]string{"%s/Resources", "/lab/host/%s"}).Draw(t, "pool"), cluster),
		rapid.SampledFrom([]string{"san", "/lab/datastore/san", "local-" + cluster}).Draw(t, "datastore"),
		between(t, "cpu", 1, 8), between(t, "memory", 4<<10, 32<<10), between(t, "disk", 10, 400))
	if onceIn(t, "GPU", 4) {
		data += ", pci_devices: [{label: gpu}]"
	}
	return "{" + data + "}"
}

// The simulated vCenter and provider share no arithmetic with the ledger, so they are the judge.
func TestWhatIsGrantedCanBeBuiltOnVSphere(t *testing.T) {
	t.Parallel()
	built, limits := 0, map[model.Limit]int{}
	seeded.Check(t, func(t *rapid.T) {
		config := drawVCenter(t)
		vCenter, err := vcentersim.Start(config)
		require.NoError(t, err)
		t.Cleanup(vCenter.Close)

		// If DRS places several classes, their order can leave a host short. Such a cluster's memory is judged only as a whole.
		isEstimate := map[string]bool{}
		// The second oracle finds the VMs of the first, which the datastores' figures may still lack.
		for _, mostOfEach := range []int{2, 1000} {
			classes := map[string]string{}
			for _, cluster := range config.Clusters {
				count := between(t, "classes", 1, 3)
				if count > 1 && cluster.DRS == types.DrsBehaviorFullyAutomated {
					isEstimate[cluster.Name] = true
				}
				for i := range count {
					classes[fmt.Sprint(cluster.Name, "-", i)] = drawVSphereClass(t, cluster.Name)
				}
			}
			server := watchVCenter(t, vCenter, classes)
			var granted []string
			for _, class := range slices.Sorted(maps.Keys(classes)) {
				fit := server.fit(t, class)
				if count := min(fit.Fits, mostOfEach); count > 0 {
					server.reserve(t, model.Request{Class: class, Count: count})
					granted = append(granted, slices.Repeat([]string{class}, count)...)
					limits[fit.LimitedBy]++
				}
			}
			for _, class := range rapid.Permutation(granted).Draw(t, "order") {
				built++
				require.NoError(t, vCenter.Build(fmt.Sprint("request-", built), classes[class]))
			}
			require.Empty(t, slices.DeleteFunc(vCenter.Overbooked(), func(s vcentersim.Shortage) bool { return s.Host != "" && isEstimate[s.Cluster] }))
			if rapid.Bool().Draw(t, "measured") {
				vCenter.MeasureDatastores()
			}
		}
	})
	t.Logf("built %d VMs; limited by %v", built, limits)
	for _, limit := range []model.Limit{model.LimitMemory, model.LimitCPU, model.LimitDisk, model.LimitDevice} {
		require.NotZero(t, limits[limit], "no grant was limited by %s", limit)
	}
}
