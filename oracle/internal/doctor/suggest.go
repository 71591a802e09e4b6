package doctor

import (
	"bytes"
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
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
)

//go:embed headroom.yaml.tmpl
var fileTemplate string

type suggestion struct {
	Config                  config.Config
	Host                    model.HostConfig
	Connection              truenas.Config
	View                    model.NodeView
	Data                    model.Bytes
	ARCFloor, SystemReserve int64
	Classes                 []model.Fit
	// Clusters holds each cluster's workers by class.
	Clusters map[string]map[string]int
}

// Suggest reads the TrueNAS host that the variables name, and Omni if they name that. It returns a commented
// headroom.yaml and all the files that it names, by name, and the warnings about the host.
func Suggest(ctx context.Context, cfg config.Config) (map[string][]byte, model.Findings, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	host := cfg.Ledger.Hosts[0]
	// The variables can describe no other kind of host.
	connection := cfg.Sources[host.Name].(truenas.Config)
	inspection, err := connection.InspectOnce(ctx)
	if err != nil {
		return nil, nil, err
	}
	s := survey{cfg: cfg, hosts: []hostSurvey{{HostConfig: host, Examination: source.Examination{View: inspection.View}}}}
	if s.readOmni(ctx); s.omniErr != nil {
		return nil, nil, s.omniErr
	}
	g := suggestion{Config: cfg, Host: host, Connection: connection, View: inspection.View, Clusters: map[string]map[string]int{}}
	g.guessNames(s.omni.View)
	now := time.Now()
	g.sizeReserves(s.ledger(now).Capacity("", now).Hosts[0].Memory.SystemUse)
	g.Host.ARCFloor, g.Host.SystemReserve = model.Portion{Size: model.GiB.Times(g.ARCFloor)}, model.GiB.Times(g.SystemReserve)
	s.cfg.Ledger.Hosts = []model.HostConfig{g.Host}
	capacity := s.ledger(now).Capacity("", now)
	g.Classes = capacity.Classes
	f := findings{inspection.Certificate.Findings("host " + g.Host.Name)}
	f.checkBudget(capacity.Hosts[0])
	warnings := slices.DeleteFunc(f.Findings, func(finding model.Finding) bool { return finding.Level == model.LevelOK })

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
func (g *suggestion) guessNames(omni model.OmniView) {
	providers := slices.Sorted(maps.Keys(omni.Providers))
	if len(providers) > 0 && !slices.Contains(providers, g.Host.ProviderID) {
		g.Host.ProviderID = providers[max(slices.IndexFunc(providers, func(id string) bool { return strings.Contains(id, "nas") }), 0)]
	}
	if pools := g.View.Pools; len(pools) > 0 && !slices.ContainsFunc(pools, func(p model.Pool) bool { return p.Name == g.Host.DefaultPool }) {
		g.Host.DefaultPool = pools[0].Name
	}
}

// sizeReserves starts from the usual 1 GiB of cache for each TiB of data, and at least an eighth of RAM.
// The system gets what it is measured to use, and at least 4 GiB, beside what ZFS keeps free.
func (g *suggestion) sizeReserves(systemUse model.Bytes) {
	for _, dataset := range g.View.Datasets {
		if !strings.Contains(dataset.Name, "/") {
			g.Data += dataset.Used
		}
	}
	memory := int64(g.View.Memory / model.GiB)
	g.ARCFloor = max(4, memory/8, min(int64(g.Data/model.TiB), memory/2))
	reserve := max(systemUse, 4*model.GiB) + g.View.KeptFree
	g.SystemReserve = int64((reserve + model.GiB - 1) / model.GiB)
}
