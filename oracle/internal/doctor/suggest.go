package doctor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // for the template
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

//go:embed headroom.yaml.tmpl
var fileTemplate string

type suggestion struct {
	Config                  config.Config
	Host                    ledger.HostConfig
	View                    ledger.HostView
	Data                    ledger.Bytes
	ARCFloor, SystemReserve int64
	Classes                 []ledger.Fit
	// Clusters holds each cluster's workers by class.
	Clusters map[string]map[string]int
}

// Suggest reads the one host of cfg, and Omni if it has that. It returns a commented
// headroom.yaml and all the files that it names, by name, and the warnings about the host.
func Suggest(ctx context.Context, cfg config.Config) (map[string][]byte, []Finding, error) {
	s := take(ctx, cfg)
	if err := cmp.Or(s.hosts[0].err, s.omniErr); err != nil {
		return nil, nil, err
	}
	g := suggestion{Config: cfg, Host: s.hosts[0].HostConfig, View: s.hosts[0].View, Clusters: map[string]map[string]int{}}
	g.guessNames(s.omni.View)
	now := time.Now()
	g.sizeReserves(s.ledger(now).Capacity("", now).Hosts[0].Memory.SystemUse)
	g.Host.ARCFloor, g.Host.SystemReserve = ledger.Portion{Size: ledger.GiB.Times(g.ARCFloor)}, ledger.GiB.Times(g.SystemReserve)
	s.cfg.Ledger.Hosts = []ledger.HostConfig{g.Host}
	capacity := s.ledger(now).Capacity("", now)
	g.Classes = capacity.Classes
	var f findings
	f.checkCertificate("host "+g.Host.Name, s.hosts[0].Certificate)
	f.checkBudget(capacity.Hosts[0])
	warnings := slices.DeleteFunc(f, func(finding Finding) bool { return finding.Level == OK })

	connection := cfg.TrueNAS[g.Host.Name]
	files := map[string][]byte{"truenas.key": []byte(connection.APIKey + "\n"), "admin.token": newToken()}
	if len(connection.CAPEM) > 0 {
		files["truenas-ca.pem"] = connection.CAPEM
	}
	if cfg.Omni != nil {
		files["omni-reader.key"] = []byte(cfg.Omni.ServiceAccountKey + "\n")
	}
	for _, set := range s.omni.View.Sets {
		if !config.IsPlainName(set.Cluster) {
			continue
		}
		if g.Clusters[set.Cluster] == nil {
			g.Clusters[set.Cluster], files["scaler-"+set.Cluster+".token"] = map[string]int{}, newToken()
		}
		if !set.ControlPlane && set.Class != "" {
			g.Clusters[set.Cluster][set.Class] += set.Count
		}
	}
	var text bytes.Buffer
	layout, err := template.New("").Funcs(template.FuncMap{"text": cli.Printable}).Parse(fileTemplate)
	if err == nil {
		err = layout.Execute(&text, g)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("write the configuration: %w", err)
	}
	files["headroom.yaml"] = text.Bytes()
	return files, warnings, nil
}

func newToken() []byte { return []byte(rand.Text() + rand.Text() + "\n") }

// guessNames replaces a provider ID or default pool that does not exist.
func (g *suggestion) guessNames(omni ledger.OmniView) {
	providers := slices.Sorted(maps.Keys(omni.Providers))
	if len(providers) > 0 && !slices.Contains(providers, g.Host.ProviderID) {
		g.Host.ProviderID = providers[max(slices.IndexFunc(providers, func(id string) bool { return strings.Contains(id, "nas") }), 0)]
	}
	if pools := g.View.Pools; len(pools) > 0 && !slices.ContainsFunc(pools, func(p ledger.Pool) bool { return p.Name == g.Host.DefaultPool }) {
		g.Host.DefaultPool = pools[0].Name
	}
}

// sizeReserves starts from the usual 1 GiB of cache for each TiB of data, and at least an eighth of RAM.
// The system gets what it is measured to use, and at least 4 GiB, beside what ZFS keeps free.
func (g *suggestion) sizeReserves(systemUse ledger.Bytes) {
	for _, dataset := range g.View.Datasets {
		if !strings.Contains(dataset.Name, "/") {
			g.Data += dataset.Used
		}
	}
	memory := int64(g.View.Memory / ledger.GiB)
	g.ARCFloor = max(4, memory/8, min(int64(g.Data/ledger.TiB), memory/2))
	reserve := max(systemUse, 4*ledger.GiB) + g.View.KeptFree
	g.SystemReserve = int64((reserve + ledger.GiB - 1) / ledger.GiB)
}
