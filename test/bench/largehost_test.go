package bench

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/test/harness"
)

const (
	largeHostDatasets = 5000
	largeHostVMs      = 200
	// cueGap is the pace above which the oracle folds events into one read.
	cueGap = 2100 * time.Millisecond
)

// largeHost has a zvol for each VM, and shares three levels deep that make up the rest of its datasets.
func largeHost(release nassim.Release) nassim.Config {
	host := nassim.Config{Release: release, Memory: 4 * nassim.TiB, Cores: 256, Pools: []nassim.Pool{{Name: "tank", Size: 200 * nassim.TiB}}}
	for i := range largeHostVMs {
		disk := fmt.Sprint("tank/omni-vms/workers-", i)
		host.Zvols = append(host.Zvols, nassim.Zvol{Name: disk, Size: 40 * nassim.GiB})
		host.VMs = append(host.VMs, nassim.VM{Name: fmt.Sprint("vm", i), VCPUs: 2, Memory: 4 * nassim.GiB, State: nassim.Running, Disks: []string{disk}})
	}
	const teams, fixed = 50, 3 // tank, omni-vms and shares
	for i := range largeHostDatasets - largeHostVMs - teams - fixed {
		name := fmt.Sprintf("tank/shares/team-%d/project-%d", i%teams, i)
		host.Datasets = append(host.Datasets, nassim.Dataset{Name: name, Used: nassim.GiB, Quota: 100 * nassim.GiB})
	}
	return host
}

// BenchmarkLargeHost counts what reads cost TrueNAS, and measures the oracle's memory.
func BenchmarkLargeHost(b *testing.B) {
	for _, release := range []nassim.Release{nassim.Release2504, nassim.Release2510, nassim.Release26} {
		b.Run(string(release), func(b *testing.B) {
			nas := harness.StartNAS(b, largeHost(release))
			oracle := harness.StartOracle(b, nas, "")
			oracle.Await("/readyz", http.StatusOK)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(nas.Traffic().DatasetsOpened), "opened/first-read")

			// This ends well before the first poll, so any read in it is for a snapshot.
			readsBefore := nas.Calls("vm.query")
			for i := range 100 {
				require.NoError(b, nas.PruneSnapshots("tank/shares", fmt.Sprint("auto-", i)))
				time.Sleep(50 * time.Millisecond)
			}
			b.ReportMetric(float64(nas.Calls("vm.query")-readsBefore), "reads/100-snapshots")

			before := nas.Traffic()
			var anonymous, resident float64
			watchMemory := func() {
				for began := time.Now(); time.Since(began) < cueGap; time.Sleep(20 * time.Millisecond) {
					anonymous, resident = max(anonymous, oracle.AnonymousMiB()), max(resident, residentMiB(b, oracle))
				}
			}
			for i := range 8 {
				require.NoError(b, nas.StopVM(fmt.Sprint("vm", i)))
				watchMemory()
			}
			after := nas.Traffic()
			reads := float64(after.Calls["vm.query"] - before.Calls["vm.query"])
			b.ReportMetric(float64(after.DatasetsOpened-before.DatasetsOpened)/reads, "opened/later-read")
			b.ReportMetric(float64(after.DatasetWalks-before.DatasetWalks)/reads, "walks/later-read")
			b.ReportMetric(oracle.AnonymousMiB(), "anon-MiB")
			b.ReportMetric(residentMiB(b, oracle), "resident-MiB")

			// A new connection walks again, while the ledger still holds the last view.
			for range 3 {
				walks := nas.Traffic().DatasetWalks
				nas.DropConnections()
				for nas.Traffic().DatasetWalks == walks {
					watchMemory()
				}
				watchMemory()
			}
			b.ReportMetric(anonymous, "peak-anon-MiB")
			b.ReportMetric(resident, "peak-resident-MiB")
		})
	}
}

// residentMiB includes the pages of the program's file, which the kernel can drop and read again.
func residentMiB(b *testing.B, oracle *harness.Oracle) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", oracle.PID()))
	require.NoError(b, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmRSS:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	return kib / 1024
}
