package bench

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/headroom-oracle/headroom/internal/figures"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/test/harness"
)

const queryCallers = 16

// TestMain lets the test binary be the empty server, in a process of its own as the oracle is.
func TestMain(m *testing.M) {
	if address := os.Getenv("EMPTY_SERVER"); address != "" {
		router := chi.NewRouter()
		router.Get("/capacity/{class}", func(http.ResponseWriter, *http.Request) {})
		panic(http.ListenAndServe(address, router))
	}
	m.Run()
}

func query(c *caller) (int, error) { return c.call(http.MethodGet, "/capacity/small", "", "") }

var shapes atomic.Int64

// queryAnew asks what nobody has asked, so that no reply can be reused.
func queryAnew(c *caller) (int, error) {
	return c.call(http.MethodGet, fmt.Sprintf("/v1/fit?cpus=2&memory=%dKi&disk=40Gi", 4<<20+shapes.Add(1)), "", "")
}

func reserve(c *caller) (int, error) {
	return c.call(http.MethodPost, "/v1/reservations", "", `{"class": "small", "count": 1, "ttl": "1s"}`)
}

// startOracle has one host with 50 VMs, and room for more than are ever held.
func startOracle(b *testing.B) (*harness.Oracle, *nassim.NAS) {
	config := nassim.Config{Memory: 64 * nassim.TiB, Cores: 8192, Pools: []nassim.Pool{{Name: "tank", Size: 1000 * nassim.TiB}}}
	for i := range 50 {
		disk := fmt.Sprint("tank/vms/vm", i)
		config.Zvols = append(config.Zvols, nassim.Zvol{Name: disk, Size: 40 * nassim.GiB})
		config.VMs = append(config.VMs, nassim.VM{Name: fmt.Sprint("vm", i), VCPUs: 2, Memory: 4 * nassim.GiB, State: nassim.Running, Disks: []string{disk}})
	}
	nas := harness.StartNAS(b, config)
	oracle := harness.StartOracle(b, nas, "rateLimit: 1000000")
	oracle.Await("/readyz", http.StatusOK)
	return oracle, nas
}

// grantRate waits for the last round's holds to expire, so that their writes are not another's cost.
func grantRate(b *testing.B, oracle *harness.Oracle, callers int) float64 {
	defer time.Sleep(1500 * time.Millisecond)
	return rate(b, oracle.URL, callers, 950*time.Millisecond, 9000, reserve)
}

func commitRate(b *testing.B) float64 {
	db, err := sql.Open("sqlite", filepath.Join(b.TempDir(), "commits.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	require.NoError(b, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	_, err = db.Exec("CREATE TABLE rows (n INTEGER)")
	require.NoError(b, err)
	insert, err := db.Prepare("INSERT INTO rows VALUES (1)")
	require.NoError(b, err)
	count, began := 0, time.Now()
	for ; time.Since(began) < time.Second; count++ {
		_, err = insert.Exec()
		require.NoError(b, err)
	}
	return float64(count) / time.Since(began).Seconds()
}

func BenchmarkAgainstPlacement(b *testing.B) {
	forQueries, forAllocations := bestPlacements(b)
	oracle, _ := startOracle(b)
	var f figures.Table
	for range rounds {
		theirs := f.Add("Placement queries/s, "+forQueries.name, rate(b, forQueries.url, queryCallers, 2*time.Second, math.MaxInt, queryPlacement))
		f.Add("  ratio of queries", f.Add("Headroom queries/s", rate(b, oracle.URL, queryCallers, 2*time.Second, math.MaxInt, query))/theirs)
		f.Add("  ratio of new queries", f.Add("Headroom queries/s, each new", rate(b, oracle.URL, queryCallers, 2*time.Second, math.MaxInt, queryAnew))/theirs)
		theirs = f.Add("Placement allocations/s, "+forAllocations.name, rate(b, forAllocations.url, 1, time.Hour, 20, allocate))
		f.Add("  ratio of reservations", f.Add("Headroom reservations/s, one client", grantRate(b, oracle, 1))/theirs)
	}
	f.Print(b)
}

func BenchmarkAgainstTheFloor(b *testing.B) {
	oracle, _ := startOracle(b)
	self, err := os.Executable()
	require.NoError(b, err)
	empty := harness.FreeAddress(b)
	harness.Start(b, []string{"EMPTY_SERVER=" + empty}, self)
	require.Eventually(b, func() bool { _, err := query(&caller{address: empty}); return err == nil }, harness.Patience, 10*time.Millisecond)
	var f figures.Table
	for range rounds {
		floor := f.Add("Empty handler calls/s", rate(b, empty, queryCallers, 2*time.Second, math.MaxInt, query))
		f.Add("  ratio of queries", f.Add("Headroom queries/s", rate(b, oracle.URL, queryCallers, 2*time.Second, math.MaxInt, query))/floor)
		f.Add("Anonymous MiB under that load", oracle.AnonymousMiB())
	}
	for range rounds {
		floor := f.Add("One-row SQLite commits/s", commitRate(b))
		f.Add("  ratio of reservations", f.Add("Headroom reservations/s, 32 clients", grantRate(b, oracle, 32))/floor)
		f.Add("Anonymous MiB after up to 9,000 live holds", oracle.AnonymousMiB())
	}
	f.Print(b)
}

// BenchmarkEventToAnswer includes the simulated NAS's own time, and so overstates.
// Its changes are two seconds apart, which is the pace above which events are folded.
func BenchmarkEventToAnswer(b *testing.B) {
	const hosts = 10
	var (
		oracles []*harness.Oracle
		nases   []*nassim.NAS
		delays  []float64
	)
	for range hosts {
		oracle, nas := startOracle(b)
		oracles, nases = append(oracles, oracle), append(nases, nas)
	}
	for n := range 200 {
		oracle, nas := oracles[n%hosts], nases[n%hosts]
		time.Sleep(2100 * time.Millisecond / hosts)
		cpus := func() string {
			_, body := oracle.Get("/capacity/small")
			return strings.Split(strings.SplitAfter(body, `"cpu":`)[1], ",")[0]
		}
		before, began := cpus(), time.Now()
		require.NoError(b, nas.StopVM(fmt.Sprint("vm", n/hosts)))
		for cpus() == before {
			time.Sleep(time.Millisecond)
		}
		delays = append(delays, time.Since(began).Seconds()*1e3)
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(delays[len(delays)/2], "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100], "p99-ms")
}

func BenchmarkCallsToTrueNAS(b *testing.B) {
	quiet, quietNAS := startOracle(b)
	_, stormyNAS := startOracle(b)
	calls := func(nas *nassim.NAS) (total int) {
		for _, count := range nas.Traffic().Calls {
			total += count
		}
		return total
	}
	quietBefore, stormyBefore := calls(quietNAS), calls(stormyNAS)
	for range 600 {
		require.NoError(b, errors.Join(stormyNAS.StopVM("vm0"), stormyNAS.StartVM("vm0")))
		rate(b, quiet.URL, 2, 100*time.Millisecond, math.MaxInt, query)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(calls(quietNAS)-quietBefore), "calls/min-under-queries")
	b.ReportMetric(float64(calls(stormyNAS)-stormyBefore), "calls/min-under-1200-events")
}
