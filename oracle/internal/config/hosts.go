package config

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/classes"
)

const (
	defaultHostName = "nas"
	// The provider has the same two defaults.
	defaultProviderID = "truenas"
	defaultPool       = "default"

	defaultSystemReserve   = 4 * model.GiB
	defaultVMOverhead      = 128 * model.MiB
	defaultCPURatio        = 4
	defaultKeepFreePercent = 10
	defaultPatience        = 2 * time.Minute

	maxCPURatio = 1000
	maxHosts    = 2000
	maxPatience = 24 * time.Hour
)

func (l *loader) hosts(sections []hostSection, cfg *Config) {
	cfg.Sources = map[string]source.Host{}
	cfg.Platforms = classes.Platforms{ByProvider: map[string]platform.Platform{}, Default: hypervisors.Platform(hypervisors.Default)}
	switch {
	case len(sections) == 0:
		l.fail("hosts", "no host is given: add one, with truenas.url and truenas.apiKeyFile")
	case len(sections) == 1:
		sections[0].Name = cmp.Or(sections[0].Name, defaultHostName)
	case len(sections) > maxHosts:
		l.fail("hosts", "%d hosts are given: one oracle serves at most %d", len(sections), maxHosts)
		return
	}
	hostsOfKind := map[string]int{}
	for _, section := range sections {
		hostsOfKind[section.Given()[0].Name]++
	}
	names, providers := firstUses{}, firstUses{}
	for i, section := range sections {
		at := fmt.Sprintf("hosts[%d]", i)
		hypervisor := l.hypervisor(at, section)
		host := l.host(at, section, hypervisor)
		l.unique(names, at+".name", strings.ToLower(host.Name), "give each host a name of its own")
		l.unique(providers, at+".providerID", host.ProviderID, "give each host the PROVIDER_ID of its own provider")

		cfg.Ledger.Hosts = append(cfg.Ledger.Hosts, host)
		cfg.Platforms.ByProvider[host.ProviderID] = hypervisor.Platform()
		cfg.Sources[host.Name] = hypervisor.Host(source.Entry{
			HostConfig: host, File: sectionFile{l, at + "." + hypervisor.Name},
			NamesProvider: section.ProviderID != "", IsOnlyOfItsKind: hostsOfKind[hypervisor.Name] == 1,
			HasOmni: cfg.Ledger.Omni, MaxAge: cfg.Ledger.MaxAge, WithoutSecrets: l.withoutSecrets,
			GivesSystemReserve: section.Memory.SystemReserve != nil,
		})
	}
}

func (l *loader) hypervisor(at string, section hostSection) hypervisors.Named {
	given := section.Given()
	for _, other := range given[1:] {
		l.fail(at+"."+other.Name, "a host has one hypervisor, and this one has %s too: keep one", given[0].Name)
	}
	return given[0]
}

func (l *loader) host(at string, section hostSection, hypervisor hypervisors.Named) model.HostConfig {
	host := model.HostConfig{
		Name:          section.Name,
		Platform:      hypervisor.Name,
		ProviderID:    cmp.Or(section.ProviderID, defaultProviderID),
		DefaultPool:   cmp.Or(section.DefaultPool, defaultPool),
		ARCFloor:      model.Portion(valueOr(section.Memory.ARCFloor, portion(hypervisor.DefaultARCFloor()))),
		SystemReserve: model.Bytes(valueOr(section.Memory.SystemReserve, userfile.Size(defaultSystemReserve))),
		VMOverhead:    model.Bytes(valueOr(section.Memory.VMOverhead, userfile.Size(defaultVMOverhead))),
		Patience:      time.Duration(valueOr(section.Memory.Patience, userfile.Duration(defaultPatience))),
		SpareNodes:    section.SpareNodes,
		CPURatio:      valueOr(section.CPU.Ratio, defaultCPURatio),
		KeepFree:      model.Portion(valueOr(section.Disk.KeepFree, portion{Percent: defaultKeepFreePercent})),
		ChargeAllThin: valueOr(section.Disk.Thin, thinPolicy{}).all,
	}
	l.name(at+".name", host.Name)
	l.name(at+".providerID", host.ProviderID)
	if err := providerdata.CheckPool(host.DefaultPool); err != nil {
		l.fail(at+".defaultPool", "%w", err)
	}
	if host.CPURatio <= 0 || host.CPURatio > maxCPURatio {
		l.fail(at+".cpu.ratio", "%g is out of range: give the vCPUs per logical core, above 0 and at most %d", host.CPURatio, maxCPURatio)
	}
	if host.SpareNodes < 0 || host.SpareNodes > 0 && hypervisor.Name == hypervisors.Default {
		l.fail(at+".spareNodes", "counts the nodes that may fail, on a host that has several: give 1 or more there, or leave it out")
	}
	if host.Patience > maxPatience {
		l.fail(at+".memory.patience", "%s is too long: use up to %s", host.Patience, maxPatience)
	}
	host.FloorShifts = l.floorShifts(at+".memory.shifts", section.Memory.Shifts, host.ARCFloor)
	return host
}

func (l *loader) floorShifts(at string, sections []floorShiftSection, usual model.Portion) (shifts []model.FloorShift) {
	if len(sections) > maxShifts {
		l.fail(at, "a host has at most %d shifts: merge some", maxShifts)
		return nil
	}
	var windows []model.Window
	for i, s := range sections {
		at := fmt.Sprintf("%s[%d]", at, i)
		window, floor := l.window(at, s.WindowSection, "host", windows), model.Portion(valueOr(s.ARCFloor, portion{}))
		switch {
		case s.ARCFloor == nil:
			l.fail(at, "changes nothing: give arcFloor")
		case floor.Size <= usual.Size && floor.Percent <= usual.Percent && floor != usual:
			l.fail(at+".arcFloor", "is lower than memory.arcFloor, and a shift can only raise it: make the lower figure the usual one")
		}
		windows, shifts = append(windows, window), append(shifts, model.FloorShift{Window: window, ARCFloor: floor})
	}
	return shifts
}

// sectionFile implements source.File for the section at one path.
type sectionFile struct {
	loader *loader
	path   string
}

func (f sectionFile) setting(key string) string { return strings.TrimSuffix(f.path+"."+key, ".") }

func (f sectionFile) Fail(key, format string, args ...any) {
	f.loader.fail(f.setting(key), format, args...)
}

func (f sectionFile) Secret(key, path, variable string) (string, bool) {
	return f.loader.secret(f.setting(key), path, variable)
}

func (f sectionFile) PEM(key, path string) []byte { return f.loader.pem(f.setting(key), path) }

func (f sectionFile) ClaimAddress(key, hostAndPort string) {
	f.loader.unique(f.loader.addresses, f.setting(key), hostAndPort, "list each host once, or its room is promised twice")
}
