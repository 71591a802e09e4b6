package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// readInterval is how often a host is read by default.
const readInterval = 15 * time.Second

func (s step) gibibytes(i int) model.Bytes { return model.GiB.Times(int64(s.number(i))) }

// report changes what a cluster's adapter says, and sends it.
func (s step) report(cluster string, change func(*model.Demand)) {
	demand := s.demands[cluster]
	change(&demand)
	s.demands[cluster] = demand
	_, err := s.SetDemand(cluster, demand, s.now)
	require.NoError(s.t, err, s.line)
}

// debtsOf words each of a cluster's debts as the step "gives back" does.
func (s step) debtsOf(cluster string) (worded []string) {
	for _, debt := range s.Standings(s.now).Of(cluster).Debts {
		var names []string
		for _, machine := range debt.Machines {
			names = append(names, cmp.Or(machine.Set, machine.Name))
		}
		due, reason := "now", string(debt.Reason)
		if !debt.Overdue {
			due = "at " + debt.By.In(s.zone).Format("15:04")
			require.Equal(s.t, debt.By.Sub(s.now), debt.Remaining, s.line)
		}
		if !debt.Enforced {
			reason += " if it likes"
		}
		worded = append(worded, fmt.Sprintf("%s %s for %s", strings.Join(names, " "), due, reason))
	}
	return worded
}

var givingBackSteps = map[string]func(step){
	`(\S+) pass(?:es)?`: func(s step) {
		for end := s.now.Add(s.duration(0)); s.now.Before(end); {
			s.at(s.now.Add(readInterval))
		}
	},
	`the oracle restarts`: func(s step) {
		claims := s.Claims(s.now)
		s.Ledger = ledger.New(*s.Config(), hypervisors.Platform, time.Time{}, s.Reservations())
		s.SetClaims(claims, s.now)
		s.at(s.now)
	},
	`the clusters become (.+)`: func(s step) {
		cfg := *s.Config()
		cfg.Clusters = loadPolicy(s.t, defaultHost+"timezone: UTC\nclusters: "+s.args[0]).Clusters
		s.Reconfigure(cfg, s.now)
	},
	`the oracle is replaced by its snapshot`: func(s step) { s.Ledger = ledger.Restore(s.Snapshot(s.now), hypervisors.Platform) },
	`(\w+) gives back (.+)`: func(s step) {
		require.Equal(s.t, s.args[1], strings.Join(s.debtsOf(s.args[0]), ", and "), s.line)
	},
	`the debt of (\w+) is for "(.+)"`: func(s step) {
		debts := s.Standings(s.now).Of(s.args[0]).Debts
		require.NotEmpty(s.t, debts, s.line)
		require.Equal(s.t, s.args[1], debts[0].Purpose, s.line)
	},
	`the debt of (\w+) has been due since (.+)`: func(s step) {
		_, by := s.owed(s.args[0])
		require.Equal(s.t, s.args[1], by.In(s.zone).Format("15:04"), s.line)
	},
	`the debt of (\w+) shows that (\S+) stays: "(.+)"`: func(s step) {
		debts := s.Standings(s.now).Of(s.args[0]).Debts
		require.NotEmpty(s.t, debts, s.line)
		require.Len(s.t, debts[0].Staying, 1, s.line)
		require.Equal(s.t, s.args[1:], []string{debts[0].Staying[0].Set, debts[0].Staying[0].Stays}, s.line)
	},
	`(\w+) lends (\d+) GiB`: func(s step) {
		require.Equal(s.t, s.gibibytes(1), s.Standings(s.now).Of(s.args[0]).Hosts[0].Lent.Memory, s.line)
	},
	`the refusal of (\w+) to (\w+) is (intended|news)`: func(s step) {
		fit, err := s.FitClass(s.args[0], s.args[1], s.now)
		require.NoError(s.t, err, s.line)
		require.Zero(s.t, fit.Fits, s.line)
		require.Equal(s.t, s.args[2] == "intended", s.IsIntended(fit, s.args[1], s.now), s.line)
	},

	`(\w+) waits for (\d+) (\w+)`: func(s step) {
		s.report(s.args[0], func(d *model.Demand) { d.Machines, d.Shapes = map[string]int{s.args[2]: s.number(1)}, nil })
	},
	`(\w+) waits for (\d+) machines? of (\d+) GiB`: func(s step) {
		shape := model.Shape{CPUs: 2, Memory: s.gibibytes(2), Disks: []model.Disk{{Size: 40 * model.GiB}}}
		s.report(s.args[0], func(d *model.Demand) {
			d.Machines, d.Shapes = nil, []model.ShapeDemand{{Shape: shape, Count: s.number(1)}}
		})
	},
	`(\w+) replaces (\S+) by (?:one (\w+)|a machine of (\d+) GiB)(?:, but "(.+)")?`: func(s step) {
		replacement := model.Replacement{Set: s.args[1], Class: s.args[2]}
		if replacement.Class == "" {
			replacement.Shape = model.Shape{CPUs: 2, Memory: s.gibibytes(3)}
		}
		s.report(s.args[0], func(d *model.Demand) { d.Replacement = &replacement })
		obstacle := s.Demand(s.args[0]).ReplacementObstacle
		require.Contains(s.t, obstacle, s.args[4], s.line)
		require.Equal(s.t, s.args[4] == "", obstacle == "", "%s\n%s", s.line, obstacle)
	},
	`(\w+) repeats its report for (\d+) minutes`: func(s step) {
		for range s.number(1) {
			s.at(s.now.Add(time.Minute))
			s.report(s.args[0], func(*model.Demand) {})
		}
	},
	`(\w+) replaces nothing`: func(s step) { s.report(s.args[0], func(d *model.Demand) { d.Replacement = nil }) },
	`(\w+) runs pods: (.+)`: func(s step) {
		pods := map[string]int{}
		for entry := range strings.SplitSeq(s.args[1], ", ") {
			var (
				count int
				set   string
			)
			_, err := fmt.Sscanf(entry, "%d on %s", &count, &set)
			require.NoError(s.t, err, s.line)
			pods[set] = count
		}
		s.report(s.args[0], func(d *model.Demand) { d.Pods = pods })
	},
	`(\S+) is (cordoned|evicting)`: func(s step) {
		s.set(s.args[0]).Handover = model.Handover(s.args[1])
		s.at(s.now)
	},
	`(\S+) must stay: "(.+)"`: func(s step) {
		set := s.set(s.args[0])
		set.Removable, set.Stays, set.Handover = false, s.args[1], ""
		s.at(s.now)
	},

	`apps use (\d+) GiB`: func(s step) {
		s.apps = s.gibibytes(0)
		s.at(s.now)
	},
	`samples may be (\w+) old`: func(s step) { s.sampleAge = s.duration(0) },
	`the samples stop`: func(s step) {
		s.nas.LiveStopped = true
		s.at(s.now)
	},
	`the VM (stops|stops, and will start at boot|is in an unknown state)`: func(s step) {
		vm := &s.nas.VMs[len(s.nas.VMs)-1]
		vm.State, vm.Autostart = model.VMStopped, strings.Contains(s.args[0], "boot")
		if strings.Contains(s.args[0], "unknown") {
			vm.State = model.VMUnknown
		}
		s.at(s.now)
	},
	`the VM runs again`: func(s step) {
		s.nas.VMs[slices.IndexFunc(s.nas.VMs, func(vm model.VM) bool { return vm.Name == "desktop" })].State = model.VMRunning
		s.at(s.now)
	},
	`the ARC floor is (\d+) GiB`: func(s step) {
		require.Equal(s.t, s.gibibytes(0), s.Capacity("", s.now).Hosts[0].Memory.ARCFloor, s.line)
	},

	`machine (\S+) is ready-made, of (.+)`: func(s step) {
		shape := model.Shape{CPUs: 8, Memory: 32 * model.GiB}
		s.readyMade = append(s.readyMade, model.ReadyMadeMachine{ID: s.args[0], Classes: strings.Split(s.args[1], " and "), Shape: shape})
		s.at(s.now)
	},
	`Omni has wiped (\S+)`: func(s step) {
		require.Contains(s.t, s.wiping, s.args[0], s.line)
		s.wiping = slices.DeleteFunc(s.wiping, func(id string) bool { return id == s.args[0] })
		s.at(s.now)
	},
}
