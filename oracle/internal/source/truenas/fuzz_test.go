package truenas

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// Whatever a host lists, no more is offered than its RAM and cores would hold if it were empty.
func FuzzReplies(f *testing.F) {
	f.Add(`[{"name": "a", "memory": 1024, "vcpus": 1, "status": {"state": "RUNNING"}, "devices": [{"attributes": {"dtype": "DISK", "path": "/dev/zvol/tank/a"}}]}]`,
		`[{"name": "tank", "status": "ONLINE", "topology": {"data": [{"type": "RAIDZ1", "children": [{}, {}, {}]}]}}]`,
		`[{"id": "tank", "type": "FILESYSTEM", "available": {"rawvalue": "999999999999"}, "used": {"rawvalue": "1"}}, {"id": "tank/a", "type": "VOLUME", "volsize": {"rawvalue": "1024"}}]`)
	f.Fuzz(func(t *testing.T, vms, pools, datasets string) {
		r := replies{system: systemInfo{Version: "25.10.1", Memory: 64 * model.GiB, Cores: 8}}
		r.vms, r.pools = decodeList[json.RawMessage]([]byte(vms)), decodeList[json.RawMessage]([]byte(pools))
		r.instances = r.vms
		now := time.Unix(1, 0)
		b, err := r.builder(now)
		require.NoError(t, err)
		b.addDatasets(newCatalogue(decodeList[datasetRow]([]byte(datasets))))
		cfg := model.Config{Hosts: []model.HostConfig{{Name: "nas", DefaultPool: "tank", CPURatio: 1}}, MaxAge: time.Minute}
		l := ledger.New(cfg, func(string) platform.Platform { return new(Section).Platform() }, now, nil)
		l.ObserveHost("nas", b.HostView)
		fit, err := l.FitShape("", model.Shape{CPUs: 1, Memory: model.GiB, Disks: []model.Disk{{Size: model.GiB}}}, "", now)
		require.NoError(t, err)
		require.LessOrEqual(t, fit.FitsBy[model.LimitMemory], 64)
		require.LessOrEqual(t, fit.Fits, 8)
		require.GreaterOrEqual(t, fit.Fits, 0)
	})
}
