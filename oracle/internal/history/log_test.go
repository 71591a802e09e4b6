package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var noon = time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)

type shelf struct {
	events  []Event
	samples []Sample
	err     error
}

func (s *shelf) History(context.Context) ([]Event, []Sample, error) { return s.events, s.samples, nil }

func (s *shelf) SaveHistory(_ context.Context, events []Event, samples []Sample, _ int64, _ time.Time) error {
	if s.err != nil {
		return s.err
	}
	s.events = append(s.events, events...)
	for _, sample := range samples {
		s.samples = append(slices.DeleteFunc(s.samples, func(old Sample) bool { return old.At.Equal(sample.At) }), sample)
	}
	return nil
}

func TestRepeatsAreFoldedAlsoAcrossARestart(t *testing.T) {
	store, told := &shelf{err: errors.New("the disk is full")}, 0
	refusal := func(after time.Duration) Event {
		return Event{Topic: Topic{Kind: GrowthRefused, Cluster: "dev"}, At: noon.Add(after)}
	}
	log, err := Open(t.Context(), store, func(Event) { told++ })
	require.NoError(t, err)
	log.Record(refusal(0))
	log.Record(refusal(time.Minute))
	require.Error(t, log.Flush(t.Context()))
	store.err = nil
	require.NoError(t, log.Flush(t.Context()))

	log, err = Open(t.Context(), store, func(Event) { told++ })
	require.NoError(t, err)
	log.Record(refusal(14 * time.Minute))
	log.Record(refusal(15 * time.Minute))
	events, _ := log.Events(Filter{})
	require.Len(t, events, 2)
	assert.Equal(t, 2, told)
	assert.Equal(t, 2, events[1].Repeats)
	assert.Equal(t, noon.Add(14*time.Minute), events[1].LastAt)
}

func TestTheRecordIsBounded(t *testing.T) {
	log, err := Open(t.Context(), &shelf{}, func(Event) {})
	require.NoError(t, err)
	for i := range 2 * MaxEvents {
		log.Record(Event{Topic: Topic{Kind: MachineAdded, Subject: fmt.Sprint(i)}, At: noon, Message: strings.Repeat("é", 1000)})
	}
	events, _ := log.Events(Filter{})
	assert.Equal(t, []int{MaxEvents, MaxEvents, MaxEvents}, []int{len(events), len(log.latest), len(log.unsaved)})
	assert.Equal(t, strings.Repeat("é", 500)+"…", events[0].Message)
	newer, _ := log.Events(Filter{After: events[3].ID})
	assert.Len(t, newer, 3)
}

func TestGivenBackIsMeasuredAgainstEachClustersPeakOfTheLastDay(t *testing.T) {
	log, err := Open(t.Context(), &shelf{}, func(Event) {})
	require.NoError(t, err)
	for minute := range 48 * 60 {
		memory := map[string]int64{"batch": 100 << 30}
		if minute >= 24*60 {
			memory = map[string]int64{[]string{"batch", "dev"}[minute/(12*60)%2]: 10 << 30}
		}
		log.Sample(Sample{At: noon.Add(time.Duration(minute) * time.Minute), Memory: memory})
	}
	assert.Len(t, log.Usage().Samples, 288)
	assert.InDelta(t, 2*10*12, log.Usage().GivenBack, 0.01)
}

func TestASampleKeepsTheLowestARCOfItsIntervalAcrossARestart(t *testing.T) {
	store := &shelf{}
	log, err := Open(t.Context(), store, func(Event) {})
	require.NoError(t, err)
	for minute, cache := range []Cache{{ARC: 30, Floor: 24}, {ARC: 20, Floor: 24}, {ARC: 25, Floor: 40}, {ARC: 18, Floor: 24}, {ARC: 50, Floor: 24}, {ARC: 9, Floor: 8}} {
		log.Sample(Sample{At: noon.Add(time.Duration(minute) * time.Minute), Caches: map[string]Cache{"nas": cache}})
		require.NoError(t, log.Flush(t.Context()))
	}
	log, err = Open(t.Context(), store, func(Event) {})
	require.NoError(t, err)
	samples := log.Usage().Samples
	require.Len(t, samples, 2)
	assert.Equal(t, Cache{ARC: 25, Floor: 40}, samples[0].Caches["nas"])
	assert.Equal(t, Cache{ARC: 9, Floor: 8}, samples[1].Caches["nas"])
}
