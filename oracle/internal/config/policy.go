package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	defaultLead = 30 * time.Minute
	maxLead     = 12 * time.Hour
	maxClusters = 1000
	maxPriority = 1_000_000
)

const needsTimezone = "shifts need a timezone at the top of the file, such as Europe/Berlin or UTC"

type clusterSection struct {
	Reclaim   []string       `yaml:"reclaim"`
	Priority  int            `yaml:"priority"`
	Lend      bool           `yaml:"lend"`
	Guarantee map[string]int `yaml:"guarantee"`
	Limit     map[string]int `yaml:"limit"`
	Warm      map[string]int `yaml:"warm"`
	Shifts    []shiftSection `yaml:"shifts"`
}

type shiftSection struct {
	WindowSection `yaml:",inline"`

	Guarantee map[string]int `yaml:"guarantee"`
	Limit     map[string]int `yaml:"limit"`
	Warm      map[string]int `yaml:"warm"`
}

type freezeSection struct {
	Host    string `yaml:"host"`
	Cluster string `yaml:"cluster"`
	Until   string `yaml:"until"`
	Note    string `yaml:"note"`
}

type otherClustersSection struct {
	Reclaim []string `yaml:"reclaim"`
}

func (l *loader) policy(f file, hosts []model.HostConfig) model.Policy {
	p := model.Policy{Lead: time.Duration(valueOr(f.Lead, userfile.Duration(defaultLead)))}
	if p.Lead > maxLead {
		l.fail("lead", "%s is too long: use up to %s", p.Lead, maxLead)
	}
	if err := p.Timezone.UnmarshalText([]byte(f.Timezone)); err != nil || f.Timezone == "Local" {
		l.fail("timezone", "%.80q is no time zone: give its IANA name, with its capitals, such as Europe/Berlin or UTC", f.Timezone)
	}
	if len(f.Clusters) > maxClusters || len(f.Freezes) > model.MaxFreezes {
		l.fail("clusters", "there are over %d clusters or freezes: list fewer", maxClusters)
		return p
	}
	p.OtherClusters.Reclaim = l.reclaim("otherClusters.reclaim", f.OtherClusters.Reclaim)
	p.Clusters = map[string]model.ClusterPolicy{}
	for _, name := range slices.Sorted(maps.Keys(f.Clusters)) {
		at, section := "clusters."+name, f.Clusters[name]
		l.name(at, name)
		cluster := model.ClusterPolicy{
			Reclaim: l.reclaim(at+".reclaim", section.Reclaim), Priority: section.Priority, Lend: section.Lend,
			Terms: l.terms(at, model.Terms{Guarantee: section.Guarantee, Limit: section.Limit, Warm: section.Warm}, model.Terms{}),
		}
		if cluster.Priority < -maxPriority || cluster.Priority > maxPriority {
			l.fail(at+".priority", "%d is out of range: give %d to %d", cluster.Priority, -maxPriority, maxPriority)
		}
		if len(section.Shifts) > 0 && f.Timezone == "" {
			l.fail(at+".shifts", needsTimezone)
		}
		cluster.Shifts = l.shifts(at+".shifts", section.Shifts, cluster.Terms)
		p.Clusters[name] = cluster
	}
	for i, host := range hosts {
		if len(host.FloorShifts) > 0 && f.Timezone == "" {
			l.fail(fmt.Sprintf("hosts[%d].memory.shifts", i), needsTimezone)
		}
	}
	for i, section := range f.Freezes {
		p.Freezes = append(p.Freezes, l.freeze(i, section, hosts, cmp.Or(p.Timezone.Location, time.UTC)))
	}
	return p
}

// terms checks t as it would be in force over base.
func (l *loader) terms(at string, t, base model.Terms) model.Terms {
	for i, counts := range []map[string]int{t.Guarantee, t.Limit, t.Warm} {
		for _, class := range slices.Sorted(maps.Keys(counts)) {
			if counts[class] < 0 || counts[class] > model.MaxCount {
				l.fail(at+"."+[]string{"guarantee", "limit", "warm"}[i]+"."+class, "%d is out of range: give 0 to %d machines", counts[class], model.MaxCount)
			}
		}
	}
	inForce := t.Over(base)
	for class, most := range inForce.Limit {
		if least := max(inForce.Guarantee[class], inForce.Warm[class]); len(inForce.Limit) == 1 && least > most {
			l.fail(at, "it is to have %d of class %s, and is limited to %d: raise the limit, or lower guarantee and warm", least, class, most)
		}
	}
	return t
}

func (l *loader) shifts(at string, sections []shiftSection, base model.Terms) (shifts []model.Shift) {
	if len(sections) > maxShifts {
		l.fail(at, "a cluster has at most %d shifts: merge some", maxShifts)
		return nil
	}
	var windows []model.Window
	for i, s := range sections {
		at := fmt.Sprintf("%s[%d]", at, i)
		terms := l.terms(at, model.Terms{Guarantee: s.Guarantee, Limit: s.Limit, Warm: s.Warm}, base)
		window := l.window(at, s.WindowSection, "cluster", windows)
		if s.Guarantee == nil && s.Limit == nil && s.Warm == nil {
			l.fail(at, "changes nothing: give guarantee, limit or warm")
		}
		windows, shifts = append(windows, window), append(shifts, model.Shift{Window: window, Terms: terms})
	}
	return shifts
}

func (l *loader) freeze(i int, section freezeSection, hosts []model.HostConfig, zone *time.Location) model.Freeze {
	at := fmt.Sprintf("freezes[%d]", i)
	f := model.Freeze{ID: fmt.Sprint("file-", i+1), Host: section.Host, Cluster: section.Cluster, Note: section.Note, FromFile: true}
	switch {
	case f.Host == "" && f.Cluster == "":
		l.fail(at, "needs a host, a cluster or both")
	case f.Host != "" && !slices.ContainsFunc(hosts, func(h model.HostConfig) bool { return h.Name == f.Host }):
		l.fail(at+".host", "there is no host %.80q: use a name from hosts", f.Host)
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if until, err := time.ParseInLocation(layout, section.Until, zone); err == nil {
			f.Until = until
		}
	}
	if section.Until != "" && f.Until.IsZero() {
		l.fail(at+".until", `%.40q is no date: write it like "2027-01-31 18:00"`, section.Until)
	}
	return f
}
