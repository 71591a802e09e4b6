package sim

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// OperatorKeyFile is the name under which WriteOracleConfig leaves an Operator key for adapters.
const OperatorKeyFile = "operator.key"

// OracleConfig is what a world does not know about the oracle that will watch it.
type OracleConfig struct {
	Listen       string        // default 127.0.0.1:0
	GRPCListen   string        // default 127.0.0.1:0
	Store        string        // default headroom.db, beside the file
	OmniEndpoint string        // default Omni's own
	Settle       time.Duration // default 200ms
	PollInterval time.Duration // default 1s
	// HostExtra is YAML added to every host, such as "memory: {arcFloor: 8Gi}".
	HostExtra string
	// Extra is YAML added at the top level, such as tokens or clusters.
	Extra string
}

// WriteOracleConfig writes headroom.yaml, and the keys and certificates that it names,
// into an existing directory, and returns the file's path.
func (w *World) WriteOracleConfig(dir string, config OracleConfig) (string, error) {
	const name, freePort = "headroom.yaml", "127.0.0.1:0"
	files := map[string]string{"reader.key": w.Omni.Key(omnisim.Reader), OperatorKeyFile: w.Omni.Key(omnisim.Operator)}
	var text strings.Builder
	fmt.Fprintf(&text, "listen: %q\ngrpcListen: %q\nstore: %q\n",
		cmp.Or(config.Listen, freePort), cmp.Or(config.GRPCListen, freePort), cmp.Or(config.Store, "headroom.db"))
	fmt.Fprintf(&text, "omni:\n  endpoint: %q\n  serviceAccountKeyFile: reader.key\n  settle: %s\nhosts:\n",
		cmp.Or(config.OmniEndpoint, w.Omni.Endpoint()), cmp.Or(config.Settle, 200*time.Millisecond))
	for _, host := range w.Hosts {
		keyFile, caFile := host.Name+"-truenas.key", host.Name+"-ca.pem"
		files[keyFile], files[caFile] = host.NAS.APIKey(), string(host.NAS.CAPEM())
		fmt.Fprintf(&text, "  - name: %q\n    providerID: %q\n    defaultPool: %q\n", host.Name, host.ProviderID, host.DefaultPool)
		fmt.Fprintf(&text, "    truenas:\n      url: %q\n      username: %q\n      apiKeyFile: %q\n      caFile: %q\n      pollInterval: %s\n",
			host.NAS.URL(), host.NAS.Config().Username, keyFile, caFile, cmp.Or(config.PollInterval, time.Second))
		writeHostExtra(&text, config.HostExtra)
	}
	for _, host := range w.Proxmox {
		tokenFile, caFile := host.Name+"-proxmox.token", host.Name+"-ca.pem"
		files[tokenFile], files[caFile] = host.Cluster.Token(), string(host.Cluster.CAPEM())
		fmt.Fprintf(&text, "  - name: %q\n    providerID: %q\n", host.Name, host.ProviderID)
		fmt.Fprintf(&text, "    proxmox:\n      url: %q\n      tokenFile: %q\n      caFile: %q\n      pollInterval: %s\n",
			host.Cluster.URL(), tokenFile, caFile, cmp.Or(config.PollInterval, time.Second))
		writeHostExtra(&text, config.HostExtra)
	}
	files[name] = text.String() + config.Extra
	for file, content := range files {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600); err != nil {
			return "", fmt.Errorf("write the oracle's configuration: %w", err)
		}
	}
	return filepath.Join(dir, name), nil
}

func writeHostExtra(text *strings.Builder, extra string) {
	for line := range strings.Lines(extra) {
		fmt.Fprintf(text, "    %s\n", strings.TrimSuffix(line, "\n"))
	}
}
