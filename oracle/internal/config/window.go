package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
)

const maxShifts = 50

// WindowSection holds the keys that the shifts of clusters and of hosts have in common.
type WindowSection struct {
	Days []weekday  `yaml:"days"`
	From *timeOfDay `yaml:"from"`
	To   *timeOfDay `yaml:"to"`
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

// window reads the time of one shift. owner is "cluster" or "host", and earlier are the times of its shifts before this one.
func (l *loader) window(at string, s WindowSection, owner string, earlier []model.Window) model.Window {
	window := model.Window{From: time.Duration(valueOr(s.From, 0)), To: time.Duration(valueOr(s.To, 0))}
	for day := range window.Days {
		window.Days[day] = s.Days == nil || slices.Contains(s.Days, weekday(day))
	}
	switch other := slices.IndexFunc(earlier, func(w model.Window) bool { return schedule.Overlap(window, w) }); {
	case s.From == nil || s.To == nil || window.From == 24*time.Hour:
		l.fail(at, `needs from and to, such as from: "22:00", to: "06:00"; a day starts at 00:00`)
	case s.Days != nil && len(s.Days) == 0:
		l.fail(at+".days", "is empty: list days, or leave it out for every day")
	case other >= 0:
		l.fail(at, "overlaps shifts[%d] of the same %s: end one before the other starts", other, owner)
	}
	return window
}
