package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFoldedEventShowsItsLastFigure(t *testing.T) {
	log, err := Open(t.Context(), &shelf{}, func(Event) {})
	require.NoError(t, err)
	refuse := func(message string) Event {
		log.Record(Event{Topic: Topic{Kind: GrowthRefused}, At: noon, Message: message})
		events, _ := log.Events(Filter{})
		require.Len(t, events, 1)
		return events[0]
	}
	refuse("3 GiB is free")
	assert.Empty(t, refuse("3 GiB is free").FirstMessage, "all were the same so far")
	refuse("2 GiB is free")
	folded := refuse("1 GiB is free")
	assert.Equal(t, "1 GiB is free", folded.Message)
	assert.Equal(t, "3 GiB is free", folded.FirstMessage)
	assert.Equal(t, 3, folded.Repeats)
}

func TestEachNewVerdictOnTheConfigurationIsAnEvent(t *testing.T) {
	var told []string
	log, err := Open(t.Context(), &shelf{}, func(e Event) { told = append(told, e.Message) })
	require.NoError(t, err)
	for _, message := range []string{"reloaded", "no key", "no key", "no class", "reloaded", "no class"} {
		kind := ConfigRejected
		if message == "reloaded" {
			kind = ConfigReloaded
		}
		log.Record(Event{Topic: Topic{Kind: kind}, At: noon, Message: message})
	}
	assert.Equal(t, []string{"reloaded", "no key", "no class", "reloaded", "no class"}, told)
}
