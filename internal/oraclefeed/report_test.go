package oraclefeed

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

func TestWarmMachinesOutlastARestartOfTheOracleOnly(t *testing.T) {
	const grace = 10 * time.Minute
	feed := New("dev", nil)
	feed.receive(&headroomv1.WatchResponse{Share: &headroomv1.Share{Warm: map[string]int32{"etl": 8}}})
	feed.noteAway(errors.New("refused"))
	report := feed.Latest()
	assert.Equal(t, map[string]int{"etl": 8}, report.Warm(grace))
	report.received = time.Now().Add(-time.Hour)
	assert.Empty(t, report.Warm(grace))
}

func TestNothingIsOwedWithoutReclaim(t *testing.T) {
	for _, reclaim := range []bool{true, false} {
		debts := []*headroomv1.Debt{{Machines: []*headroomv1.Machine{{Set: "a"}}}}
		report := newReport(&headroomv1.WatchResponse{Share: &headroomv1.Share{Reclaim: reclaim, Debts: debts}})
		_, owesA := report.Debt("a")
		_, owesB := report.Debt("b")
		assert.Equal(t, reclaim, owesA)
		assert.False(t, owesB)
	}
}

func TestTheEarliestDebtCountsDownFromItsReceipt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := &headroomv1.Machine{Set: "a"}, &headroomv1.Machine{Set: "b"}
		report := newReport(&headroomv1.WatchResponse{Share: &headroomv1.Share{Reclaim: true, Debts: []*headroomv1.Debt{
			{Machines: []*headroomv1.Machine{a}, Remaining: durationpb.New(time.Hour), Purpose: "a shift"},
			{Machines: []*headroomv1.Machine{a, b}, Remaining: durationpb.New(20 * time.Minute), Purpose: "a claim"},
			// A released oracle says only when, by its own clock.
			{Machines: []*headroomv1.Machine{b}, By: timestamppb.New(time.Now().Add(time.Hour))},
		}}})
		time.Sleep(time.Minute)
		debt, _ := report.Debt("a")
		assert.Equal(t, Debt{Remaining: 19 * time.Minute, Purpose: "a claim"}, debt)
		debt, _ = report.Debt("b")
		assert.Equal(t, Debt{Remaining: -time.Minute, Purpose: "another cluster's guarantee"}, debt)
	})
}

func TestAReadyMadeMachineDependsOnlyOnOmni(t *testing.T) {
	stale := &headroomv1.Freshness{Stale: true, AsOf: timestamppb.Now()}
	for _, omni := range []*headroomv1.Freshness{nil, stale} {
		report := newReport(&headroomv1.WatchResponse{
			Capacity: &headroomv1.Capacity{
				Omni:    omni,
				Hosts:   []*headroomv1.Host{{Name: "nas", Freshness: stale}},
				Classes: []*headroomv1.Fit{{Class: "gpu", ReadyMade: true}},
			},
			Share: &headroomv1.Share{Reclaim: true, Debts: []*headroomv1.Debt{{Machines: []*headroomv1.Machine{{Set: "owed"}}}}},
		})
		assert.Equal(t, omni == nil, report.CanJudge("owed", "a deleted class"))
		assert.Equal(t, omni == nil, report.CanJudge("not owed", "gpu"))
	}
}

func TestSilenceCountsOnlyWhereTheOracleCouldNameADebt(t *testing.T) {
	type (
		fits  = []*headroomv1.Fit
		hosts = []*headroomv1.Host
	)
	stale := &headroomv1.Freshness{Stale: true, AsOf: timestamppb.Now()}
	usual := &headroomv1.Fit{Class: "small", Host: "nas"}
	broken := &headroomv1.Fit{Class: "small", Host: "nas", LimitedBy: "class"}
	offline := &headroomv1.Fit{Class: "large", Host: "nas", LimitedBy: "frozen", FitsBy: map[string]int32{"frozen": 0, "provider": 0}}
	hostless := &headroomv1.Fit{Class: "cloud", LimitedBy: "provider", FitsBy: map[string]int32{"provider": 0}}
	for name, c := range map[string]struct {
		capacity *headroomv1.Capacity
		canJudge bool
	}{
		"all is well":                    {&headroomv1.Capacity{Classes: fits{usual}}, true},
		"another host is stale":          {&headroomv1.Capacity{Classes: fits{usual}, Hosts: hosts{{Name: "other", Freshness: stale}}}, true},
		"a deleted class":                {&headroomv1.Capacity{Classes: fits{hostless}, Hosts: hosts{{Name: "nas"}}}, true},
		"an offline provider":            {&headroomv1.Capacity{Classes: fits{usual, offline}}, false},
		"a broken class on a stale host": {&headroomv1.Capacity{Classes: fits{broken}, Hosts: hosts{{Name: "nas", Freshness: stale}}}, false},
		"a deleted class, a stale host":  {&headroomv1.Capacity{Hosts: hosts{{Name: "nas", Freshness: stale}}}, false},
		"a deleted class, a stale Omni":  {&headroomv1.Capacity{Omni: stale}, false},
	} {
		report := newReport(&headroomv1.WatchResponse{Capacity: c.capacity})
		assert.Equal(t, c.canJudge, report.CanJudge("a", "small"), name)
	}
}
