package rest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
)

const (
	eventsPath        = "/v1/events"
	defaultEventLimit = 100
	maxStreams        = 64
	// keepAlive also bounds how long a stream waits for a caller that does not read.
	keepAlive = 15 * time.Second
)

func (s *server) ListEvents(w http.ResponseWriter, r *http.Request, params restv1.ListEventsParams) {
	after := cmp.Or(params.LastEventID, params.After)
	filter := history.Filter{
		Kind: history.Kind(given(params.Kind)), Cluster: given(params.Cluster),
		After: given(after), Limit: *cmp.Or(params.Limit, new(defaultEventLimit)),
	}
	switch {
	case filter.Limit < 1 || filter.Limit > history.MaxEvents:
		s.refuse(w, r, invalid("limit is %d: give 1 to %d", filter.Limit, history.MaxEvents))
	case filter.Kind != "" && !slices.Contains(history.Kinds(), filter.Kind):
		s.refuse(w, r, invalid("kind %.40q is unknown: use one of %v", filter.Kind, history.Kinds()))
	case strings.Contains(r.Header.Get("Accept"), "text/event-stream"):
		s.streamEvents(w, r, filter)
	case after != nil:
		events, more := s.service.History().NextEvents(filter)
		s.answer(w, r, restv1.EventList{Events: each(events, toEvent), More: more}, nil)
	default:
		events, _ := s.service.History().Events(filter)
		s.answer(w, r, restv1.EventList{Events: each(events, toEvent)}, nil)
	}
}

// streamEvents starts after filter.After, or without one from now.
func (s *server) streamEvents(w http.ResponseWriter, r *http.Request, filter history.Filter) {
	release, err := s.streams.Open(access.CallerFrom(r.Context()))
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	defer release()
	admitted := s.auth.UntilRevoked()
	if newest, _ := s.service.History().Events(history.Filter{Limit: 1}); filter.After == 0 && len(newest) > 0 {
		filter.After = newest[0].ID
	}
	filter.Limit = 0
	w.Header().Set("Content-Type", "text/event-stream")
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{}) // Otherwise the server's own timeouts would end the stream.
	for {
		_ = control.SetWriteDeadline(time.Now().Add(2 * keepAlive))
		events, grown := s.service.History().Events(filter)
		for _, event := range slices.Backward(events) {
			data, _ := json.Marshal(toEvent(event))
			fmt.Fprintf(w, "id: %d\ndata: %s\n\n", event.ID, data)
			filter.After = event.ID
		}
		if _, err := fmt.Fprint(w, ":\n\n"); err != nil || control.Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-s.closing:
			return
		case <-admitted.Done():
			return
		case <-grown:
		case <-time.After(keepAlive):
		}
	}
}

func (s *server) GetUsage(w http.ResponseWriter, r *http.Request) {
	s.answer(w, r, toUsage(s.service.History().Usage()), nil)
}

func toUsage(usage history.Usage) restv1.Usage {
	return restv1.Usage{GivenBackGiBHours: usage.GivenBack, Samples: each(usage.Samples, toSample)}
}

func toSample(sample history.Sample) restv1.Sample {
	caches := make(map[string]restv1.Cache, len(sample.Caches))
	for host, cache := range sample.Caches {
		caches[host] = restv1.Cache{ARC: cache.ARC, Floor: cache.Floor}
	}
	return restv1.Sample{At: sample.At.UTC(), Memory: sample.Memory, Caches: caches}
}

func toEvent(e history.Event) restv1.Event {
	return restv1.Event{
		ID: e.ID, Kind: string(e.Kind), At: e.At.UTC(), LastAt: e.LastAt.UTC(), Repeats: e.Repeats, Message: e.Message, FirstMessage: e.FirstMessage,
		Host: e.Host, Cluster: e.Cluster, Class: e.Class, Actor: e.Actor, Subject: e.Subject, CPUs: e.CPUs, Memory: e.Memory,
		Count: e.Count, Reason: e.Reason, Intended: e.Intended,
	}
}
