package released

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/declared"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
)

// settings lays a config.Config out as the recorded files do. Its fields hide those of the same name.
type settings struct {
	config.Config
	TLS    bool
	Ledger struct {
		model.Config
		Hosts    []hostSettings
		Clusters map[string]clusterSettings
	}
	TrueNAS  map[string]truenas.Config
	Declared map[string]declaredSize
	Dialects map[string]dialect
	// These are left out. Files say what to watch, and the other two are laid out above.
	Files, Sources, Platforms struct{} `json:",omitzero"`
}

type hostSettings struct {
	model.HostConfig
	Declared bool
}

// clusterSettings has Reclaim as the boolean that it was.
type clusterSettings struct {
	model.ClusterPolicy
	Reclaim bool
}

type declaredSize struct {
	Cores        int64
	Memory, Disk model.Bytes
}

type dialect struct {
	providerdata.Fields
	MemoryUnit, DiskUnit model.Bytes
}

// dialectOf finds out which fields a host reads, from data that has another prime in each.
func dialectOf(t *testing.T, rules declared.Platform) (d dialect) {
	shape, err := rules.ReadRequest("{cores: 3, sockets: 5, memory: 7, ram: 11, disk_size: 13, additional_disks: [{disk_size: 17}], volumes: [{size: 19}]}")
	require.NoError(t, err)
	fields := []struct {
		name  string
		prime model.Bytes
	}{{"cores", 3}, {"sockets", 5}, {"memory", 7}, {"ram", 11}, {"disk_size", 13}, {"additional_disks.disk_size", 17}, {"volumes.size", 19}}
	for _, field := range fields {
		if shape.CPUs%int64(field.prime) == 0 {
			d.CPUs = append(d.CPUs, field.name)
		}
		if shape.Memory%field.prime == 0 {
			d.Memory, d.MemoryUnit = field.name, shape.Memory/field.prime
		}
		for _, disk := range shape.Disks {
			if disk.Size%field.prime == 0 {
				d.Disks, d.DiskUnit = append(d.Disks, field.name), disk.Size/field.prime
			}
		}
	}
	return d
}

// laterDefaults are the kinds of event that a receiver without `events` has gained. Every release has called the kinds an open list.
var laterDefaults = []history.Kind{history.CredentialExpiring, history.CredentialRefused, history.AdapterSilent, history.AdapterBlocked}

func settingsOf(t *testing.T, cfg config.Config) settings {
	for i, receiver := range cfg.Receivers {
		cfg.Receivers[i].Kinds = slices.DeleteFunc(slices.Clone(receiver.Kinds), func(kind history.Kind) bool { return slices.Contains(laterDefaults, kind) })
	}
	s := settings{
		Config: cfg, TLS: cfg.TLS != nil,
		TrueNAS: map[string]truenas.Config{}, Declared: map[string]declaredSize{}, Dialects: map[string]dialect{},
	}
	s.Ledger.Config = cfg.Ledger
	s.Ledger.Clusters = map[string]clusterSettings{}
	for name, cluster := range cfg.Ledger.Clusters {
		if cluster.Reclaim.Any() {
			require.Equal(t, model.ReclaimTrue(), cluster.Reclaim, "cluster %s gives way for no more than it did", name)
		}
		s.Ledger.Clusters[name] = clusterSettings{cluster, cluster.Reclaim.Any()}
	}
	for _, host := range cfg.Ledger.Hosts {
		s.Ledger.Hosts = append(s.Ledger.Hosts, hostSettings{host, host.Platform == "declared"})
		if access, isTrueNAS := cfg.Sources[host.Name].(truenas.Config); isTrueNAS {
			s.TrueNAS[host.Name] = access
		}
		if rules, isDeclared := cfg.Platforms.Of(host.ProviderID).(declared.Platform); isDeclared {
			found, err := cfg.Sources[host.Name].Examine(t.Context())
			require.NoError(t, err)
			s.Declared[host.Name] = declaredSize{found.View.Cores, found.View.Memory, found.View.Datasets[0].Available}
			s.Dialects[host.ProviderID] = dialectOf(t, rules)
		}
	}
	return s
}
