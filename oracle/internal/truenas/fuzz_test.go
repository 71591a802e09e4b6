package truenas

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// Whatever a host lists, no more is offered than its RAM and cores would hold if it were empty.
func FuzzReplies(f *testing.F) {
	f.Add(`[{"name": "a", "memory": 1024, "vcpus": 1, "status": {"state": "RUNNING"}, "devices": [{"attributes": {"dtype": "DISK", "path": "/dev/zvol/tank/a"}}]}]`,
		`[{"name": "tank", "status": "ONLINE", "topology": {"data": [{"type": "RAIDZ1", "children": [{}, {}, {}]}]}}]`,
		`[{"name": "tank", "type": "FILESYSTEM", "available": {"rawvalue": "999999999999"}, "used": {"rawvalue": "1"}}, {"name": "tank/a", "type": "VOLUME", "volsize": {"rawvalue": "1024"}}]`)
	f.Fuzz(func(t *testing.T, vms, pools, datasets string) {
		r := replies{system: systemInfo{Version: "25.10.1", Memory: 64 * ledger.GiB, Cores: 8}}
		_, _, _ = json.Unmarshal([]byte(vms), &r.vms), json.Unmarshal([]byte(pools), &r.pools), json.Unmarshal([]byte(datasets), &r.datasets)
		r.instances, r.zvols = r.vms, r.datasets
		now := time.Unix(1, 0)
		view, err := r.view(now)
		require.NoError(t, err)
		l := ledger.New(ledger.Config{Hosts: []ledger.HostConfig{{Name: "nas", DefaultPool: "tank", CPURatio: 1}}, MaxAge: time.Minute}, now, nil)
		l.ObserveHost("nas", view)
		fit, err := l.Shape("", ledger.Shape{CPUs: 1, Memory: ledger.GiB, Disks: []ledger.Disk{{Size: ledger.GiB}}}, "", now)
		require.NoError(t, err)
		require.LessOrEqual(t, fit.FitsBy[ledger.LimitMemory], 64)
		require.LessOrEqual(t, fit.Fits, 8)
		require.GreaterOrEqual(t, fit.Fits, 0)
	})
}
