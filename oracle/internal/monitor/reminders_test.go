package monitor

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/roster"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

const day = 24 * time.Hour

var admin = access.Caller{Role: access.RoleAdmin}

// site is a real service with a monitor. Omni has the clusters batch and dev.
type site struct {
	*servicetest.Rig
	t       *testing.T
	monitor *Monitor
	omni    model.OmniView
	// omniIsDown keeps its view from being delivered.
	omniIsDown bool
	// running holds, by cluster, what each adapter reports in every round.
	running map[string]roster.Report
	lastID  int64
}

func newSite(t *testing.T) *site {
	s := &site{Rig: servicetest.New(t, servicetest.Options{Omni: true}), t: t, running: map[string]roster.Report{}}
	s.omni = model.OmniView{Bootstrapped: s.Now(), Clusters: map[string]model.TalosVersion{"batch": {}, "dev": {}}}
	s.watch()
	return s
}

func (s *site) watch() {
	s.monitor = &Monitor{Oracle: s.Service, History: s.Service.History(), Now: s.Now, Log: slog.New(slog.DiscardHandler)}
}

func (s *site) restart(downFor time.Duration) {
	s.Advance(downFor)
	s.Restart()
	s.omni.Bootstrapped = s.Now()
	s.watch()
}

// after makes a round every half minute, and returns the new events on adapters and credentials as "kind: message".
func (s *site) after(d time.Duration) (told []string) {
	for end := s.Now().Add(d); s.Now().Before(end); {
		s.Advance(30 * time.Second)
		if s.omni.AsOf = s.Now(); !s.omniIsDown {
			s.Service.ObserveOmni(s.omni)
		}
		for cluster, report := range s.running {
			require.NoError(s.t, s.Service.HearAdapter(admin, cluster, report))
		}
		s.monitor.Look()
	}
	events, _ := s.Service.History().Events(history.Filter{After: s.lastID})
	for _, event := range slices.Backward(events) {
		if s.lastID = event.ID; strings.HasPrefix(string(event.Kind), "adapter") || strings.HasPrefix(string(event.Kind), "credential") {
			told = append(told, fmt.Sprintf("%s: %s", event.Kind, event.Message))
		}
	}
	return told
}

func (s *site) expect(d time.Duration, start string) {
	s.t.Helper()
	told := s.after(d)
	require.Len(s.t, told, 1)
	assert.True(s.t, strings.HasPrefix(told[0], start), told[0])
}

func (s *site) runAndStop(report roster.Report) {
	s.running["dev"] = report
	s.expect(time.Minute, "adapter-heard: the karpenter adapter of cluster dev is heard")
	delete(s.running, "dev")
}

func TestASilenceIsToldOnceEvenAcrossRestarts(t *testing.T) {
	s := newSite(t)
	s.runAndStop(roster.Report{Kind: "karpenter"})
	heardAt := s.Now()
	assert.Empty(t, s.after(roster.SilentAfter-time.Minute))
	s.expect(time.Minute, "adapter-silent: the karpenter adapter of cluster dev has been silent since 2026-03-02 09:01 UTC")
	assert.Empty(t, s.after(time.Hour))

	s.restart(time.Minute)
	assert.Empty(t, s.after(time.Hour))
	adapter, _ := s.Service.Roster().Of("dev")
	assert.Equal(t, roster.Silent, adapter.State)
	assert.WithinDuration(t, heardAt, adapter.HeardAt, time.Minute)
	assert.Equal(t, []string{adapter.SilenceWarning(time.UTC)}, s.Service.Capacity("").Warnings)

	s.running["dev"] = roster.Report{Kind: "karpenter"}
	s.expect(time.Hour, "adapter-heard: the karpenter adapter of cluster dev is back")
	assert.Empty(t, s.Service.Capacity("").Warnings)
}

func TestAnAdapterThatDiedWhileTheOracleWasAwayIsMissedAfterItsTime(t *testing.T) {
	for name, beAway := range map[string]func(*site){
		"stopped": func(s *site) { s.restart(day) },
		"paused":  func(s *site) { s.Advance(day) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.runAndStop(roster.Report{Kind: "karpenter"})
			beAway(s)
			assert.Empty(t, s.after(roster.SilentAfter-time.Minute))
			s.expect(2*time.Minute, "adapter-silent")
		})
	}
}

func TestAnAdapterThatNobodyWantsIsNotMissed(t *testing.T) {
	for name, change := range map[string]func(*site){
		"the annotation was taken away": func(s *site) { s.omni.Autoscaled = nil },
		"the cluster was deleted":       func(s *site) { s.omni.Autoscaled, s.omni.Clusters = nil, nil },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.omni.Autoscaled = []string{"dev"}
			s.runAndStop(roster.Report{Kind: "karpenter", ByAnnotation: !strings.Contains(name, "deleted")})
			change(s)
			assert.Empty(t, s.after(time.Hour))
			assert.Empty(t, s.Service.Roster().List(), "nor is batch, which never had one")
		})
	}
}

func TestAClusterThatShouldHaveAnAdapterIsMissed(t *testing.T) {
	for name, omni := range map[string]model.OmniView{
		"annotated":     {Autoscaled: []string{"dev"}},
		"with machines": {Sets: []model.Set{{ID: "w", Cluster: "dev", ByAdapter: true}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.after(time.Hour)
			s.omni.Autoscaled, s.omni.Sets = omni.Autoscaled, omni.Sets
			assert.Empty(t, s.after(roster.SilentAfter-time.Minute))
			s.expect(time.Hour, "adapter-silent: cluster dev has the annotation")

			_, err := s.Service.ForgetAdapter(admin, "dev")
			require.NoError(t, err)
			s.restart(0)
			s.expect(time.Hour, "adapter-forgotten")
			assert.Empty(t, s.Service.Capacity("").Warnings)

			s.runAndStop(roster.Report{Kind: "karpenter", ByAnnotation: true})
			s.expect(time.Hour, "adapter-silent")
		})
	}
}

func TestAnAdapterThatCannotScaleIsToldOfUnlessOmniIsDown(t *testing.T) {
	s := newSite(t)
	s.running["dev"], s.omniIsDown = roster.Report{Kind: "karpenter", Trouble: "Omni rejects the key"}, true
	s.expect(time.Hour, "adapter-heard")
	s.omniIsDown = false
	assert.Empty(t, s.after(troubleGrace-time.Minute))
	s.expect(time.Hour, "adapter-blocked: the karpenter adapter of cluster dev cannot scale it: Omni rejects the key")
}

func TestAKeyThatClustersShareIsWarnedOfOnceAtEachUrgency(t *testing.T) {
	s := newSite(t)
	key := credential.Status{Name: "Omni key", Expiry: credential.At(s.Now().Add(31 * day)), Advice: "renew it"}
	use := func(key credential.Status) {
		report := roster.Report{Kind: "karpenter", Credentials: []credential.Status{key}}
		s.running = map[string]roster.Report{"batch": report, "dev": report}
	}
	use(key)
	assert.Len(t, s.after(time.Hour), 2, "both are heard")
	const subject = "the Omni key of the karpenter adapter (batch, dev)"
	for _, pause := range []time.Duration{day, 23 * day, 6 * day} {
		s.Advance(pause)
		s.expect(time.Hour, "credential-expiring: "+subject+" expires on 2026-04-02 at 09:00 UTC: renew it")
	}
	s.Advance(day)
	s.expect(time.Hour, "credential-expiring: "+subject+" expired on 2026-04-02")

	key.Refused = "it is cut short"
	use(key)
	s.expect(time.Hour, "credential-refused: a change to "+subject+" was refused, and the one before stays in use: it is cut short")
	use(credential.Status{Name: "Omni key", Expiry: credential.At(s.Now().Add(365 * day))})
	assert.Empty(t, s.after(time.Hour))
	assert.Empty(t, s.Service.Capacity("").Warnings)
}
