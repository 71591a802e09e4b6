package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
)

const (
	defaultLead = 30 * time.Minute
	maxLead     = 12 * time.Hour
	maxClusters = 1000
	maxShifts   = 50
)

type clusterSection struct {
	Reclaim   bool           `yaml:"reclaim"`
	Guarantee map[string]int `yaml:"guarantee"`
	Limit     map[string]int `yaml:"limit"`
	Warm      map[string]int `yaml:"warm"`
	Shifts    []shiftSection `yaml:"shifts"`
}

type shiftSection struct {
	Days      []weekday      `yaml:"days"`
	From      *timeOfDay     `yaml:"from"`
	To        *timeOfDay     `yaml:"to"`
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

type weekday time.Weekday

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *weekday) UnmarshalText(text []byte) error {
	name := strings.ToLower(strings.TrimSpace(string(text)))
	for day := range time.Weekday(7) {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), name) {
			*w = weekday(day)
			return nil
		}
	}
	return fmt.Errorf("%.40q is no day: list each of mon, tue, wed, thu, fri, sat and sun that you mean, as in [mon, tue]", text)
}

type timeOfDay time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *timeOfDay) UnmarshalText(text []byte) error {
	clock := strings.TrimSpace(string(text))
	if clock == "24:00" {
		*t = timeOfDay(24 * time.Hour)
		return nil
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if parsed, err := time.Parse(layout, clock); err == nil {
			*t = timeOfDay(parsed.Sub(parsed.Truncate(24 * time.Hour)))
			return nil
		}
	}
	return fmt.Errorf(`%.40q is no time of day: write it like "22:00", from 00:00 to 24:00`, text)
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
	p.Clusters = map[string]model.ClusterPolicy{}
	for _, name := range slices.Sorted(maps.Keys(f.Clusters)) {
		at, section := "clusters."+name, f.Clusters[name]
		l.name(at, name)
		cluster := model.ClusterPolicy{Reclaim: section.Reclaim, Terms: l.terms(at, model.Terms{Guarantee: section.Guarantee, Limit: section.Limit, Warm: section.Warm}, model.Terms{})}
		if len(section.Shifts) > 0 && f.Timezone == "" {
			l.fail(at+".shifts", "shifts need a timezone at the top of the file, such as Europe/Berlin or UTC")
		}
		cluster.Shifts = l.shifts(at+".shifts", section.Shifts, cluster.Terms)
		p.Clusters[name] = cluster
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
	for i, s := range sections {
		at := fmt.Sprintf("%s[%d]", at, i)
		shift := model.Shift{
			From: time.Duration(valueOr(s.From, 0)), To: time.Duration(valueOr(s.To, 0)),
			Terms: l.terms(at, model.Terms{Guarantee: s.Guarantee, Limit: s.Limit, Warm: s.Warm}, base),
		}
		for day := range shift.Days {
			shift.Days[day] = s.Days == nil || slices.Contains(s.Days, weekday(day))
		}
		switch other := slices.IndexFunc(shifts, func(earlier model.Shift) bool { return schedule.Overlap(shift, earlier) }); {
		case s.From == nil || s.To == nil || shift.From == 24*time.Hour:
			l.fail(at, `needs from and to, such as from: "22:00", to: "06:00"; a day starts at 00:00`)
		case s.Days != nil && len(s.Days) == 0:
			l.fail(at+".days", "is empty: list days, or leave it out for every day")
		case s.Guarantee == nil && s.Limit == nil && s.Warm == nil:
			l.fail(at, "changes nothing: give guarantee, limit or warm")
		case other >= 0:
			l.fail(at, "overlaps shifts[%d] of the same cluster: end one before the other starts", other)
		}
		shifts = append(shifts, shift)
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
