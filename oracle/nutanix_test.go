package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/internal/sim/nutanixsim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// watchPrism runs an oracle without Omni. classes maps names to provider data.
func watchPrism(t tester, prism *nutanixsim.Prism, policy string, classes map[string]string) *Server {
	t.Helper()
	host := fmt.Sprintf("nutanix: {url: %q, apiKeyFile: prism.key, fingerprint: %q}, %s", prism.URL(), prism.Fingerprint(), policy)
	return watchHost(t, "nutanix-pc", host, classes, map[string]string{"prism.key": nutanixsim.APIKey})
}

func oneIn(t *rapid.T, label string, n int64) bool { return between(t, label, 1, n) == n }

// drawAHVCluster draws one whose own VMs and disks fit it.
func drawAHVCluster(t *rapid.T, name string, system int64) nutanixsim.Cluster {
	const gib = nutanixsim.GiB
	cluster := nutanixsim.Cluster{
		Name: name, Pool: between(t, "pool", 4, 24) * 1000 * gib, OtherUse: between(t, "images", 0, 500) * gib,
		Containers: []nutanixsim.Container{
			{Name: "vms", ReplicationFactor: 2}, {Name: "data", ReplicationFactor: between(t, "copies", 2, 3)},
		},
	}
	if oneIn(t, "cap", 3) {
		cluster.Containers[0].Advertised = between(t, "advertised", 500, 3000) * gib
	}
	if oneIn(t, "reservation", 3) {
		cluster.Containers[1].Reserved = between(t, "reserved", 100, 800) * gib
	}
	for i := range between(t, "hosts", 1, 4) {
		host := nutanixsim.Host{
			Name: fmt.Sprint(name, "-", i), System: system, Memory: system + between(t, "RAM", 48, 160)*gib, Threads: between(t, "threads", 8, 48),
			GPUs: slices.Repeat([]string{"T4"}, int(between(t, "GPUs", 0, 2))), InMaintenance: oneIn(t, "maintenance", 6),
		}
		cluster.Hosts = append(cluster.Hosts, host)
		cluster.VMs = append(cluster.VMs, drawAHVGuest(t, host))
	}
	// While no VM runs, the reserve is 0 and cannot be seen. The oracle only warns of that.
	runsVM := slices.ContainsFunc(cluster.VMs, func(vm nutanixsim.VM) bool { return vm.Host != "" })
	cluster.ReservesForHA = runsVM && len(cluster.Hosts) > 2 && oneIn(t, "HA", 2)
	return cluster
}

func drawAHVGuest(t *rapid.T, host nutanixsim.Host) nutanixsim.VM {
	size := between(t, "disk", 10, 100)
	vm := nutanixsim.VM{Name: "guest", Memory: between(t, "VM memory", 1, 40) * nutanixsim.GiB, Sockets: 2, Disks: []nutanixsim.Disk{{
		Container: rapid.SampledFrom([]string{"vms", "data"}).Draw(t, "container"),
		Size:      size * nutanixsim.GiB, Written: between(t, "written", 0, size) * nutanixsim.GiB,
	}}}
	if host.InMaintenance || oneIn(t, "off", 4) {
		return vm
	}
	vm.Host = host.Name
	switch use := between(t, "use of a GPU", 0, 3); {
	case len(host.GPUs) == 0:
	case use == 2:
		vm.GPUs = []string{"T4"}
	case use == 3:
		vm.VGPU = "T4-2Q"
	}
	return vm
}

func drawAHVClass(t *rapid.T, prism *nutanixsim.Prism, clusters []nutanixsim.Cluster) string {
	cluster := rapid.IntRange(0, len(clusters)-1).Draw(t, "cluster")
	container := rapid.SampledFrom([]string{"vms", "data"}).Draw(t, "container")
	data := fmt.Sprintf("cpu: %d, cores: %d, memory_mb: %d, disk_gb: %d, ",
		between(t, "sockets", 1, 2), between(t, "cores", 1, 6), between(t, "memory", 6, 48)*1024, between(t, "disk", 20, 300))
	if oneIn(t, "by UUID", 2) {
		data += fmt.Sprintf("cluster_uuid: %s, container_uuid: %s", prism.ClusterID(cluster), prism.ContainerID(cluster, container))
	} else {
		data += fmt.Sprintf("cluster_name: %s, container_name: %s", clusters[cluster].Name, container)
	}
	if oneIn(t, "extra disk", 3) {
		data += fmt.Sprintf(", additional_disks: [{size: %d}]", between(t, "extra", 1, 500))
	}
	if oneIn(t, "GPU", 4) {
		data += ", gpu: [T4]"
	}
	return "{" + data + "}"
}

// The simulated AHV and provider share no arithmetic with the ledger, so they are the judge.
func TestWhatIsGrantedOnNutanixCanBeBuilt(t *testing.T) {
	t.Parallel()
	built, builtWithGPU, builtUnderHA, limits := 0, 0, 0, map[model.Limit]int{}
	seeded.Check(t, func(t *rapid.T) {
		systemGiB := between(t, "controller VM", 20, 48)
		config := nutanixsim.Config{HasV43: true}
		for _, name := range []string{"core", "edge"}[:between(t, "clusters", 1, 2)] {
			config.Clusters = append(config.Clusters, drawAHVCluster(t, name, systemGiB*nutanixsim.GiB))
		}
		prism, err := nutanixsim.Start(config)
		require.NoError(t, err)
		t.Cleanup(prism.Close)
		classes := map[string]string{}
		for _, name := range []string{"a", "b", "c"} {
			classes[name] = drawAHVClass(t, prism, config.Clusters)
		}
		policy := fmt.Sprintf("memory: {systemReserve: %dGi}, disk: {keepFree: %d%%}", systemGiB, between(t, "keepFree", 0, 10))
		server := watchPrism(t, prism, policy, classes)

		var granted []string
		take := func(class string, count int) {
			if count > 0 {
				server.reserve(t, model.Request{Class: class, Count: count})
				granted = append(granted, slices.Repeat([]string{class}, count)...)
			}
		}
		for _, class := range slices.Sorted(maps.Keys(classes)) {
			take(class, min(server.fit(t, class).Fits, int(between(t, "some", 0, 3))))
		}
		for _, class := range slices.Sorted(maps.Keys(classes)) {
			// Each grant makes the ledger guess all the nodes anew, which may find room for more.
			fit := server.fit(t, class)
			for ; fit.Fits > 0; fit = server.fit(t, class) {
				take(class, fit.Fits)
			}
			limits[fit.LimitedBy]++
		}

		for i, class := range rapid.Permutation(granted).Draw(t, "order") {
			require.NoError(t, prism.Build(fmt.Sprint("request-", i), classes[class]), "%s of %v, with the classes %v on %+v", class, granted, classes, config)
			built++
			if strings.Contains(classes[class], "gpu") {
				builtWithGPU++
			}
			if len(config.Clusters) == 1 && config.Clusters[0].ReservesForHA {
				builtUnderHA++
			}
		}
		for i := range config.Clusters {
			require.NoError(t, prism.Overfull(i))
		}
	})
	t.Logf("built %d VMs, %d with a GPU and %d under an HA reserve; limited by %v", built, builtWithGPU, builtUnderHA, limits)
	require.NotZero(t, builtWithGPU)
	require.NotZero(t, builtUnderHA)
	for _, limit := range []model.Limit{model.LimitMemory, model.LimitCPU, model.LimitDisk, model.LimitDevice} {
		require.NotZero(t, limits[limit], "no case was limited by %s", limit)
	}
}
