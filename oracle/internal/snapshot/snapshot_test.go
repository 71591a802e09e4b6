package snapshot_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/snapshot"
)

func TestEachHostKeepsItsPlatform(t *testing.T) {
	seen := model.Snapshot{
		Config: model.Config{Hosts: []model.HostConfig{{Name: "a", Platform: "truenas"}, {Name: "b", Platform: "declared"}}},
		Hosts:  map[string]model.HostView{"a": {Pools: []model.Pool{{Name: "x"}}}, "b": {Pools: []model.Pool{{Name: "y"}}}},
	}
	text, err := json.Marshal(snapshot.Of(seen))
	require.NoError(t, err)
	assert.NotContains(t, string(text), "Platform", "older releases read these two kinds from Declared and Plain")
	assert.Contains(t, string(text), `"Name":"b","ProviderID":"","Declared":true`)
	assert.Contains(t, string(text), `"Name":"x","Problem":"","Plain":false`)
	assert.Contains(t, string(text), `"Name":"y","Problem":"","Plain":true`)

	file, err := snapshot.Decode(text)
	require.NoError(t, err)
	assert.Equal(t, seen.Config.Hosts, file.Snapshot().Config.Hosts)
}

func TestAPlatformOfALaterReleaseIsRefused(t *testing.T) {
	_, err := snapshot.Decode([]byte(`{"headroomSnapshot": 1, "Config": {"Hosts": [{"Name": "a", "Platform": "xen"}]}}`))
	assert.ErrorContains(t, err, `host "a" runs "xen", which this Headroom does not know: upgrade Headroom`)
}

func TestAFileDoesNotSayWhoAsked(t *testing.T) {
	origin := model.Origin{Owner: "secret", Key: "secret", Fingerprint: "secret"}
	text, err := json.Marshal(snapshot.Of(model.Snapshot{Reservations: []model.Reservation{{ID: "kept", Origin: origin}}}))
	require.NoError(t, err)
	assert.Contains(t, string(text), "kept")
	assert.NotContains(t, string(text), "secret")
}
