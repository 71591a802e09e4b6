package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/classes"
	"github.com/headroom-oracle/headroom/oracle/internal/declared"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

type declaredSection struct {
	Cores    int64         `yaml:"cores"`
	Memory   userfile.Size `yaml:"memory"`
	Disk     userfile.Size `yaml:"disk"`
	Provider string        `yaml:"provider"`
	Fields   *struct {
		CPUs       []string      `yaml:"cpus"`
		Memory     string        `yaml:"memory"`
		Disks      []string      `yaml:"disks"`
		MemoryUnit userfile.Size `yaml:"memoryUnit"`
		DiskUnit   userfile.Size `yaml:"diskUnit"`
	} `yaml:"fields"`
}

func (l *loader) declared(at string, section declaredSection) (declared.Size, classes.Dialect) {
	if section.Cores < 1 || section.Memory < 1 || section.Disk < 1 {
		l.fail(at, "needs cores, memory and disk: give what the host has for VMs")
	}
	known := classes.KnownDialects()
	dialect, isKnown := known[strings.ToLower(section.Provider)]
	switch fields := section.Fields; {
	case fields == nil && !isKnown, fields != nil && section.Provider != "":
		l.fail(at+".provider", "give one of %s; or else fields, for another provider", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	case fields != nil && (len(fields.CPUs) == 0 || fields.Memory == ""):
		l.fail(at+".fields", "needs cpus and memory: name those fields of the provider's data")
	case fields != nil:
		dialect = classes.Dialect{
			CPUs: fields.CPUs, Memory: fields.Memory, Disks: fields.Disks,
			MemoryUnit: cmp.Or(ledger.Bytes(fields.MemoryUnit), ledger.MiB), DiskUnit: cmp.Or(ledger.Bytes(fields.DiskUnit), ledger.GiB),
		}
	}
	return declared.Size{Cores: section.Cores, Memory: ledger.Bytes(section.Memory), Disk: ledger.Bytes(section.Disk)}, dialect
}
