package pvesim

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type object = map[string]any

// served is a cluster with a client that holds its token.
type served struct {
	*Cluster
	t      *testing.T
	client *http.Client
	token  string
}

func serve(t *testing.T, cfg Config) *served {
	t.Helper()
	cluster, err := Start(cfg)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(cluster.CAPEM()))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	t.Cleanup(transport.CloseIdleConnections)
	return &served{cluster, t, &http.Client{Transport: transport}, cluster.Token()}
}

func (s *served) send(method, path, body string) (status, reply string, err error) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+"/api2/json"+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "PVEAPIToken="+s.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.Status, string(text), err
}

func (s *served) status(path string) string {
	s.t.Helper()
	status, _, err := s.send(http.MethodGet, path, "")
	require.NoError(s.t, err)
	return status
}

func call[T any](s *served, method, path, body string) T {
	s.t.Helper()
	status, text, err := s.send(method, path, body)
	require.NoError(s.t, err)
	require.Equal(s.t, "200 OK", status, text)
	var reply struct{ Data T }
	require.NoError(s.t, json.Unmarshal([]byte(text), &reply))
	return reply.Data
}

func (s *served) object(path string) object { return call[object](s, http.MethodGet, path, "") }

func (s *served) list(path string) []object { return call[[]object](s, http.MethodGet, path, "") }

// find returns the row of a list that has a value under a key.
func (s *served) find(path, key string, value any) object {
	s.t.Helper()
	for _, row := range s.list(path) {
		if row[key] == value {
			return row
		}
	}
	require.FailNow(s.t, "no such row", "%s has none with %s = %v", path, key, value)
	return nil
}

func (s *served) resource(id string) object { return s.find("/cluster/resources", "id", id) }

// lab has three nodes, one of each kind of storage, a GPU, a VM (100) and a container (101).
func lab() Config {
	return Config{
		Lag:   NoLag,
		Nodes: []Node{{Name: "a", SystemUse: 2 * GiB, ARC: 4 * GiB}, {Name: "b"}, {Name: "c"}},
		Storages: []Storage{
			{Name: "local", Type: Dir, Content: []string{"iso"}},
			{Name: "thin", Size: 100 * GiB},
			{Name: "thick", Type: LVM, Size: 100 * GiB, Nodes: []string{"a"}},
			{Name: "tank", Type: ZFS, Size: 100 * GiB, BlockSize: 16 * KiB, Vdevs: []Vdev{{Kind: "raidz2", Disks: 6}}},
			{Name: "ceph", Type: RBD, Size: 100 * GiB},
		},
		Mappings: []Mapping{{Name: "gpu", Devices: map[string][]string{"a": {"0000:01:00"}}}},
		Guests: []Guest{
			{Name: "web", Node: "b", Running: true, OnBoot: true, Memory: 8 * GiB, Cores: 2, Disks: []Disk{{Storage: "thin", Size: 32 * GiB}}},
			{Name: "dns", Node: "b", Container: true, Memory: GiB, Pool: "infra", Disks: []Disk{{Storage: "tank", Size: 8 * GiB}}},
		},
	}
}
