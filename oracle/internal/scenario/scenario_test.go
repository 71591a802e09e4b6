package scenario

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/explain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

type step struct {
	*site
	t    *testing.T
	line string
	args []string
}

func (s step) number(i int) int {
	n, _ := strconv.Atoi(s.args[i])
	return n
}

func (s step) duration(i int) time.Duration {
	d, err := time.ParseDuration(s.args[i])
	require.NoError(s.t, err, s.line)
	return d
}

// hold reads a request from a cluster, a count, a class and a duration.
func (s step) hold() model.Request {
	request, err := model.Request{Cluster: s.args[0], Count: s.number(1), Class: s.args[2], TTL: s.duration(3)}.Normalized()
	require.NoError(s.t, err, s.line)
	return request
}

// renew reads the name of a hold and a duration.
func (s step) renew() error {
	r, held := s.Reservation(s.args[0])
	require.True(s.t, held, s.line)
	_, err := s.Renew(r, s.duration(1), s.now)
	return err
}

// steps, givingBackSteps and claimSteps are the language of the files in testdata.
var steps = map[string]func(step){
	`at (.+)`: func(s step) {
		at, err := time.Parse("Mon 2006-01-02 15:04 -07", s.args[0])
		require.NoError(s.t, err)
		require.Equal(s.t, s.args[0], at.In(s.zone).Format("Mon 2006-01-02 15:04 -07"), "clocks there never show this")
		s.at(at)
	},
	`(\w+) asks for (\d+) (\w+) and gets (\d+)`: func(s step) {
		require.Len(s.t, s.grow(s.args[0], s.args[2], s.number(1)), s.number(3), s.line)
	},
	`(\w+) is told "(.+)" about (\d+) (\w+)`: func(s step) {
		e, err := explain.Class(s.State, s.args[3], s.args[0], s.number(2), s.now)
		require.NoError(s.t, err)
		require.Contains(s.t, e.Summary, s.args[1], s.line)
	},
	`(\w+) is guaranteed (\d+) (\w+)`: func(s step) {
		require.Equal(s.t, s.number(1), s.Standings(s.now).Of(s.args[0]).Guarantee[s.args[2]], s.line)
	},
	`(\w+) keeps (\d+) (\w+) warm`: func(s step) {
		require.Equal(s.t, s.number(1), s.Standings(s.now).Of(s.args[0]).Warm[s.args[2]], s.line)
	},
	`(\w+) owes nothing`: func(s step) {
		names, _ := s.owed(s.args[0])
		require.Empty(s.t, names, s.line)
	},
	`(\w+) owes (.+) by (.+)`: func(s step) {
		names, by := s.owed(s.args[0])
		require.Equal(s.t, s.args[1:], []string{strings.Join(names, " "), by.In(s.zone).Format("15:04 -07")}, s.line)
	},
	`remove (.+)`: func(s step) { s.remove(strings.Fields(s.args[0])...) },
	`(\S+) cannot be drained`: func(s step) {
		s.set(s.args[0]).Removable = false
		s.at(s.now)
	},
	`(\S+) has failed`: func(s step) {
		s.failed = append(s.failed, s.args[0])
		s.at(s.now)
	},
	`class (\w+) shrinks to (\d+) GiB`: func(s step) {
		shape := s.classes[s.args[0]]
		shape.Memory = model.GiB.Times(int64(s.number(1)))
		s.classes[s.args[0]] = shape
		s.at(s.now)
	},
	`(\S+) starts to leave`: func(s step) {
		s.set(s.args[0]).TearingDown = true
		s.at(s.now)
	},
	`(?:class (\w+)|no class) is missing`: func(s step) {
		s.deletedClass = s.args[0]
		s.at(s.now)
	},
	`the provider is (offline|online)`: func(s step) {
		s.providerOffline = s.args[0] == "offline"
		s.at(s.now)
	},
	`the pool is (locked|unlocked)`: func(s step) {
		s.nas.Pools = []model.Pool{{Name: "default", Problem: map[string]string{"locked": "it is locked"}[s.args[0]]}}
		s.at(s.now)
	},
	`someone holds (\d+) (\w+) for (\d+) minutes`: func(s step) {
		request, _ := model.Request{Class: s.args[1], Count: s.number(0), TTL: time.Duration(s.number(2)) * time.Minute}.Normalized()
		_, err := s.Reserve(s.line, model.Origin{}, request, s.now)
		require.NoError(s.t, err, s.line)
	},
	`(\w+) holds (\d+) (\w+) for (\w+) as (\S+)`: func(s step) {
		_, err := s.Reserve(s.args[4], model.Origin{}, s.hold(), s.now)
		require.NoError(s.t, err, s.line)
	},
	`(\w+) cannot hold (\d+) (\w+) for (\w+): "(.+)"`: func(s step) {
		_, err := s.Quote(s.hold(), s.now)
		require.ErrorContains(s.t, err, s.args[4], s.line)
	},
	`(\S+) is renewed for (\w+)`: func(s step) { require.NoError(s.t, s.renew(), s.line) },
	`(\S+) cannot be renewed for (\w+): "(.+)"`: func(s step) {
		require.ErrorContains(s.t, s.renew(), s.args[2], s.line)
	},
	`(\w+) is deleted from Omni`: func(s step) {
		s.clusters = slices.DeleteFunc(s.clusters, func(name string) bool { return name == s.args[0] })
		s.at(s.now)
	},
	`(\w+) is frozen for a minute`: func(s step) {
		s.SetFreezes([]model.Freeze{{Cluster: s.args[0], Until: s.now.Add(time.Minute)}})
	},
	`someone starts a VM of (\d+) GiB`: func(s step) {
		s.nas.VMs = append(s.nas.VMs, model.VM{Name: "desktop", State: model.VMRunning, CPUs: 1, Memory: model.GiB.Times(int64(s.number(0)))})
		s.at(s.now)
	},
	`the forecast warns "(.*)"`: func(s step) {
		warnings := strings.Trim(fmt.Sprint(explain.Forecast(s.State, s.now).Warnings), "[]")
		require.Contains(s.t, warnings, s.args[0], s.line)
		require.Equal(s.t, s.args[0] == "", warnings == "", "%s\n%s", s.line, warnings)
	},
}

// defaultHost has 144 GiB for guests.
const defaultHost = "hosts: [{memory: {arcFloor: 28Gi, vmOverhead: 0}}]\n"

// A file is the oracle's configuration, a line of dashes, and steps.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	language := map[*regexp.Regexp]func(step){}
	for _, some := range []map[string]func(step){steps, givingBackSteps, claimSteps} {
		for pattern, run := range some {
			language[regexp.MustCompile("^"+pattern+"$")] = run
		}
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			policy, script, _ := strings.Cut(string(text), "\n---\n")
			if !strings.Contains(policy, "hosts:") {
				policy = defaultHost + policy
			}
			site := newSite(loadPolicy(t, policy), 176*model.GiB)
			maps.Copy(site.classes, lopsided)
			for line := range strings.Lines(script) {
				if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
					continue
				}
				understood := false
				for pattern, run := range language {
					if match := pattern.FindStringSubmatch(line); match != nil {
						understood = true
						run(step{site, t, line, match[1:]})
					}
				}
				require.True(t, understood, "no step reads %q", line)
			}
		})
	}
}
