package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
)

// Login is how a host was reached. It holds a secret.
type Login struct {
	URL, Username, Secret string
	CAPEM, Fingerprint    string
	InsecureSkipVerify    bool
}

// Sighting is one read of a host that is to be set up, and of Omni.
type Sighting struct {
	Login Login
	View  model.HostView
	// Omni is empty if the configuration has none.
	Omni model.OmniView

	// advice is what the host's source has to say about the login and the certificate.
	advice func(subject string) model.Findings
	survey survey
}

// Suggestion is what to write into the configuration for a host.
type Suggestion struct {
	Sighting
	Host model.HostConfig
	// Data is what the host's pools hold.
	Data model.Bytes
	// ARCFloor and SystemReserve are in GiB. A host with nodes keeps its default floor.
	ARCFloor, SystemReserve int64
	Classes                 []model.Fit
	Warnings                model.Findings
}

// Sight reads the host that the variables name, and Omni if the configuration has that.
func Sight(ctx context.Context, cfg config.Config) (s Sighting, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	host := cfg.Ledger.Hosts[0]
	// The variables can describe no other kinds of host.
	if connection, isTrueNAS := cfg.Sources[host.Name].(truenas.Config); isTrueNAS {
		s, err = sightTrueNAS(ctx, connection)
	} else {
		s, err = sightRemote(ctx, cfg.Sources[host.Name].(remote.Host))
	}
	if err != nil {
		return Sighting{}, err
	}
	// The provider's ID is not known yet, so the classes of every provider are read as this host's would be.
	cfg.Platforms.Default = hypervisors.Platform(host.Platform)
	s.survey = survey{cfg: cfg, hosts: []hostSurvey{{HostConfig: host, Examination: source.Examination{View: s.View}}}}
	s.survey.readOmni(ctx)
	s.Omni = s.survey.omni.View
	return s, s.survey.omniErr
}

func sightTrueNAS(ctx context.Context, c truenas.Config) (Sighting, error) {
	inspection, err := c.InspectOnce(ctx)
	login := Login{URL: c.URL, Username: c.Username, Secret: c.APIKey, CAPEM: string(c.CAPEM), Fingerprint: c.Fingerprint, InsecureSkipVerify: c.InsecureSkipVerify}
	return Sighting{Login: login, View: inspection.View, advice: inspection.Certificate.Findings}, err
}

func sightRemote(ctx context.Context, h remote.Host) (Sighting, error) {
	examination, err := h.Examine(ctx)
	login := Login{URL: h.Origin, Username: h.User, Secret: h.Secret, CAPEM: h.CAPEM, Fingerprint: h.Fingerprint, InsecureSkipVerify: h.SkipVerify}
	advice := func(subject string) model.Findings { return examination.Findings(subject, nil) }
	return Sighting{Login: login, View: examination.View, advice: advice}, err
}

// Suggest sizes the reserves of the host under the given names. newApps is the memory of apps that do not run yet.
func (s Sighting) Suggest(name, providerID, defaultPool string, newApps model.Bytes) Suggestion {
	now, read := time.Now(), s.survey
	g := Suggestion{Sighting: s, Host: read.cfg.Ledger.Hosts[0]}
	if budget := read.ledger(now).Capacity("", now).Hosts[0]; len(s.View.Nodes) > 0 {
		g.sizeNodeReserve(budget)
	} else {
		g.sizeReserves(budget.Memory.SystemUse + newApps)
		g.Host.ARCFloor = model.Portion{Size: model.GiB.Times(g.ARCFloor)}
	}
	g.Host.Name, g.Host.ProviderID, g.Host.DefaultPool = name, providerID, defaultPool
	g.Host.SystemReserve = model.GiB.Times(g.SystemReserve)

	read.cfg.Ledger.Hosts = []model.HostConfig{g.Host}
	read.hosts = []hostSurvey{{HostConfig: g.Host, Examination: read.hosts[0].Examination}}
	capacity := read.ledger(now).Capacity("", now)
	g.Classes = capacity.Classes
	f := findings{s.advice("host " + name)}
	f.checkBudget(read, capacity.Hosts[0])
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

// sizeNodeReserve gives every node what the most demanding one needs, by the same rule as for a host of one.
func (g *Suggestion) sizeNodeReserve(budget model.Budget) {
	memories := budget.Memories()
	for _, node := range g.View.Nodes {
		reserve := max(memories[node.Name].SystemUse, 4*model.GiB) + node.KeptFree
		g.SystemReserve = max(g.SystemReserve, int64(model.CeilDiv(reserve, model.GiB)))
	}
}
