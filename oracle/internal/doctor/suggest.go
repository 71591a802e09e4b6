package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
)

// Sighting is one read of a TrueNAS host that is to be set up, and of Omni.
type Sighting struct {
	Connection truenas.Config
	View       model.HostView
	// Omni is empty if the configuration has none.
	Omni model.OmniView

	certificate truenas.Certificate
	survey      survey
}

// Suggestion is what to write into the configuration for a host.
type Suggestion struct {
	Sighting
	Host model.HostConfig
	// Data is what the host's pools hold.
	Data model.Bytes
	// ARCFloor and SystemReserve are in GiB.
	ARCFloor, SystemReserve int64
	Classes                 []model.Fit
	Warnings                model.Findings
}

// Sight reads the TrueNAS host that the variables name, and Omni if the configuration has that.
func Sight(ctx context.Context, cfg config.Config) (Sighting, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	host := cfg.Ledger.Hosts[0]
	// The variables can describe no other kind of host.
	connection := cfg.Sources[host.Name].(truenas.Config)
	inspection, err := connection.InspectOnce(ctx)
	if err != nil {
		return Sighting{}, err
	}
	s := survey{cfg: cfg, hosts: []hostSurvey{{HostConfig: host, Examination: source.Examination{View: inspection.View}}}}
	s.readOmni(ctx)
	return Sighting{Connection: connection, View: inspection.View, Omni: s.omni.View, certificate: inspection.Certificate, survey: s}, s.omniErr
}

// Suggest sizes the reserves of the host under the given names. newApps is the memory of apps that do not run yet.
func (s Sighting) Suggest(name, providerID, defaultPool string, newApps model.Bytes) Suggestion {
	now, read := time.Now(), s.survey
	g := Suggestion{Sighting: s, Host: read.cfg.Ledger.Hosts[0]}
	g.sizeReserves(read.ledger(now).Capacity("", now).Hosts[0].Memory.SystemUse + newApps)
	g.Host.Name, g.Host.ProviderID, g.Host.DefaultPool = name, providerID, defaultPool
	g.Host.ARCFloor, g.Host.SystemReserve = model.Portion{Size: model.GiB.Times(g.ARCFloor)}, model.GiB.Times(g.SystemReserve)

	read.cfg.Ledger.Hosts = []model.HostConfig{g.Host}
	read.hosts = []hostSurvey{{HostConfig: g.Host, Examination: read.hosts[0].Examination}}
	capacity := read.ledger(now).Capacity("", now)
	g.Classes = capacity.Classes
	f := findings{s.certificate.Findings("host " + name)}
	f.checkBudget(capacity.Hosts[0])
	g.Warnings = slices.DeleteFunc(f.Findings, func(finding model.Finding) bool { return finding.Level == model.LevelOK })
	return g
}

// sizeReserves starts from the usual 1 GiB of cache for each TiB of data, and at least an eighth of RAM.
// The system gets what it is measured to use, and at least 4 GiB, beside what ZFS keeps free.
func (g *Suggestion) sizeReserves(systemUse model.Bytes) {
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
