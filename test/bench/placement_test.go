package bench

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testpg"
	"github.com/headroom-oracle/headroom/test/harness"
)

const (
	placementHeaders = "X-Auth-Token: admin\r\nOpenStack-API-Version: placement 1.39\r\nContent-Type: application/json\r\nAccept: application/json\r\n"
	placementHost    = "00000000-0000-0000-0000-000000000001"
)

// placement is OpenStack Placement with one host and 50 allocations.
type placement struct{ name, url string }

func queryPlacement(c *caller) (int, error) {
	return c.call(http.MethodGet, "/allocation_candidates?resources=VCPU:2,MEMORY_MB:4096,DISK_GB:40", placementHeaders, "")
}

func allocate(c *caller) (int, error) {
	return c.call(http.MethodPut, "/allocations/"+uuid.NewString(), placementHeaders, `{"allocations": {"`+placementHost+
		`": {"resources": {"VCPU": 2, "MEMORY_MB": 4096, "DISK_GB": 40}}}, "consumer_generation": null, "project_id": "p", "user_id": "u", "consumer_type": "INSTANCE"}`)
}

func startPlacement(b *testing.B, database string, workers int) placement {
	dir, address := b.TempDir(), harness.FreeAddress(b)
	connection := "sqlite:///" + filepath.Join(dir, "placement.db")
	if database == "PostgreSQL" {
		connection = strings.Replace(testpg.Start(b).URL, "postgres://", "postgresql://", 1)
	}
	file := harness.WriteFile(b, dir, "placement.conf", fmt.Sprintf(
		"[DEFAULT]\nlog_file = %s\ndefault_log_levels = placement=WARN\n[api]\nauth_strategy = noauth2\n[placement_database]\nconnection = %s\n", filepath.Join(dir, "log"), connection))
	output, err := exec.Command("placement-manage", "--config-file", file, "db", "sync").CombinedOutput()
	require.NoError(b, err, "%s", output)
	if database == "SQLite" {
		db, err := sql.Open("sqlite", filepath.Join(dir, "placement.db"))
		require.NoError(b, err)
		_, err = db.Exec("PRAGMA journal_mode = WAL")
		require.NoError(b, errors.Join(err, db.Close()))
	}
	server := harness.Start(b, []string{"OS_PLACEMENT_CONFIG_DIR=" + dir}, harness.Need(b, "gunicorn"), "--bind", address, "--workers", fmt.Sprint(workers), "placement.wsgi:init_application()")
	b.Cleanup(func() { server.Terminate() })

	c := &caller{address: address}
	require.Eventually(b, func() bool {
		status, _ := c.call(http.MethodPost, "/resource_providers", placementHeaders, `{"name": "nas", "uuid": "`+placementHost+`"}`)
		return status == http.StatusOK
	}, harness.Patience, 100*time.Millisecond)
	status, err := c.call(http.MethodPut, "/resource_providers/"+placementHost+"/inventories", placementHeaders, `{"resource_provider_generation": 0, "inventories": {
		"VCPU": {"total": 8192, "allocation_ratio": 4}, "MEMORY_MB": {"total": 67108864, "reserved": 32768}, "DISK_GB": {"total": 1024000}}}`)
	require.NoError(b, err)
	require.Equal(b, http.StatusOK, status)
	p := placement{fmt.Sprintf("%s and %d workers", database, workers), "http://" + address}
	rate(b, p.url, 1, time.Hour, 50, allocate)
	rate(b, p.url, queryCallers, 2*time.Second, math.MaxInt, queryPlacement)
	return p
}

// bestPlacements tries each set-up, and returns the fastest for queries and for allocations.
func bestPlacements(b *testing.B) (forQueries, forAllocations placement) {
	harness.Need(b, "placement-manage")
	var mostQueries, mostAllocations float64
	for _, database := range []string{"SQLite", "PostgreSQL"} {
		for _, workers := range []int{1, 2, 4} {
			p := startPlacement(b, database, workers)
			queries, allocations := rate(b, p.url, queryCallers, 2*time.Second, math.MaxInt, queryPlacement), rate(b, p.url, 1, time.Hour, 20, allocate)
			fmt.Printf("Placement with %s: %.0f queries and %.0f allocations a second\n", p.name, queries, allocations)
			if queries > mostQueries {
				mostQueries, forQueries = queries, p
			}
			if allocations > mostAllocations {
				mostAllocations, forAllocations = allocations, p
			}
		}
	}
	return forQueries, forAllocations
}
