package apitest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
)

func TestAClientThatIsBehindLosesNoEvent(t *testing.T) {
	o := start(t, setup{})
	var recorded, read []string
	for i := range 250 {
		subject := fmt.Sprint(i)
		recorded = append(recorded, subject)
		o.Service.Record(history.Topic{Kind: history.MachineAdded, Subject: subject}, "added")
		o.Service.Record(history.Topic{Kind: history.MachineRemoved, Subject: subject}, "removed")
	}
	var after int64
	for _, wantMore := range []bool{true, true, false} {
		page := decoded[restv1.EventList](t, o.get(fmt.Sprint("/v1/events?kind=machine-added&after=", after)))
		require.NotEmpty(t, page.Events)
		assert.Equal(t, wantMore, page.More)
		for _, event := range slices.Backward(page.Events) {
			read = append(read, event.Subject)
		}
		after = page.Events[0].ID
	}
	assert.Equal(t, recorded, read)

	newest := decoded[restv1.EventList](t, o.get("/v1/events?limit=1"))
	assert.Equal(t, "249", newest.Events[0].Subject, "without after, the page is the newest")
}
