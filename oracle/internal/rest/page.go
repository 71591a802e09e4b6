package rest

import (
	"cmp"
	"net/http"
	"time"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/web"
)

// These routes serve the page that is built into this program, and are no API. web/types.d.ts describes their replies.
const (
	overviewPath = "/page/overview"
	demandPath   = "/page/demand"

	eventsOnPage    = 50
	handoversOnPage = 3
)

type overview struct {
	// Build tells a page that the oracle has been upgraded under it.
	Build        string                  `json:"build"`
	Role         access.Role             `json:"role"`
	Clock        clock                   `json:"clock"`
	MaxAge       float64                 `json:"maxAgeSeconds"`
	Capacity     restv1.Capacity         `json:"capacity"`
	Owners       map[string]memoryOwners `json:"owners"`
	Machines     []restv1.Machine        `json:"machines"`
	Stuck        []stuckMachine          `json:"stuck"`
	Clusters     []restv1.Cluster        `json:"clusters"`
	Wants        []want                  `json:"wants"`
	Reservations []restv1.Reservation    `json:"reservations"`
	Claims       []restv1.Claim          `json:"claims"`
	Freezes      []restv1.Freeze         `json:"freezes"`
	Credentials  []restv1.Credential     `json:"credentials"`
	Forecast     restv1.Forecast         `json:"forecast"`
	Usage        restv1.Usage            `json:"usage"`
	Events       []restv1.Event          `json:"events"`
	Handovers    []restv1.Event          `json:"handovers"`
}

// clock says what the calendar shows at the real instant Now. The two differ only in the demo.
type clock struct {
	Now      time.Time `json:"now"`
	Shows    time.Time `json:"shows"`
	Speed    float64   `json:"speed"`
	Timezone string    `json:"timezone"`
}

type memoryOwners struct {
	Clusters   map[string]model.Bytes `json:"clusters"`
	OtherVMs   model.Bytes            `json:"otherVMs"`
	OtherHolds model.Bytes            `json:"otherHolds"`
}

type stuckMachine struct {
	restv1.Machine
	InStateSince time.Time `json:"inStateSince"`
}

type want struct {
	Cluster  string     `json:"cluster"`
	Count    int        `json:"count"`
	Fit      restv1.Fit `json:"fit"`
	Intended bool       `json:"intended"`
}

func (s *server) serveOverview(w http.ResponseWriter, r *http.Request) {
	var seen service.Overview
	err := s.slowReads.Run(r.Context(), func() error {
		seen = s.service.Overview(r.URL.Query().Get("cluster"))
		return s.service.Leading()
	})
	held, heldErr := s.service.Reservations(r.Context(), service.Filter{State: model.StateHeld})
	if err = cmp.Or(err, heldErr); err != nil {
		s.refuse(w, r, err)
		return
	}
	reply := s.toOverview(seen)
	reply.Role = access.CallerFrom(r.Context()).Role
	reply.Reservations = each(held, toReservation)
	s.answer(w, r, reply, nil)
}

func (s *server) toOverview(seen service.Overview) overview {
	past := s.service.History()
	events, _ := past.Events(history.Filter{Limit: eventsOnPage})
	handovers, _ := past.Events(history.Filter{Kind: history.MachineReclaimed, Limit: handoversOnPage})
	reply := overview{
		Build: web.Build(), Clock: toClock(seen.Config.Policy, seen.Now), MaxAge: seen.Config.MaxAge.Seconds(),
		Capacity: toCapacity(seen.Capacity), Owners: map[string]memoryOwners{},
		Machines: each(seen.Machines, toMachine), Stuck: each(seen.Stuck, toStuckMachine),
		Clusters: s.toClusters(seen.Clusters), Wants: []want{},
		Claims: each(seen.Claims, toClaim), Freezes: each(seen.Freezes, toFreeze), Credentials: s.credentials(),
		Forecast: toForecast(seen.Forecast), Usage: toUsage(past.Usage()),
		Events: each(events, toEvent), Handovers: each(handovers, toEvent),
	}
	for host, owners := range seen.Owners {
		reply.Owners[host] = memoryOwners(owners)
	}
	for _, share := range seen.Clusters {
		for _, wanted := range seen.Wants[share.Cluster] {
			reply.Wants = append(reply.Wants, want{Cluster: share.Cluster, Count: wanted.Count, Fit: toFit(wanted.Fit), Intended: wanted.IsIntended})
		}
	}
	return reply
}

func toClock(policy model.Policy, now time.Time) clock {
	c := clock{Now: now.UTC(), Shows: policy.Calendar.Time(now).UTC(), Speed: 1, Timezone: policy.Timezone.Get().String()}
	if !policy.Calendar.At.IsZero() {
		c.Speed = policy.Calendar.Speed
	}
	return c
}

func toStuckMachine(m model.StuckMachine) stuckMachine {
	return stuckMachine{Machine: toMachine(m.Machine), InStateSince: m.InStateSince.UTC()}
}

func (s *server) serveDemandExplanations(w http.ResponseWriter, r *http.Request) {
	var explanations []model.Explanation
	err := s.slowReads.Run(r.Context(), func() error {
		explanations = s.service.ExplainDemand(r.URL.Query().Get("cluster"))
		return s.service.Leading()
	})
	s.answer(w, r, each(explanations, toExplanation), err)
}
