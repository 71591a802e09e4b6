package notify

import (
	"fmt"
	"net/url"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
)

// linkTo is where the page says more about an event. It is empty if the page's address is not known.
func (r Receiver) linkTo(event history.Event) string {
	if r.PageURL == "" {
		return ""
	}
	return r.PageURL + fragmentFor(event)
}

// fragmentFor leads a refusal to its explanation. Whatever else needs a person is at the top of the page.
func fragmentFor(event history.Event) string {
	class, cluster := url.QueryEscape(event.Class), url.QueryEscape(event.Cluster)
	switch {
	case event.Kind != history.GrowthRefused:
		return ""
	case class != "":
		return fmt.Sprintf("#explain=%s&cluster=%s&count=%d", class, cluster, max(event.Count, 1))
	case cluster != "":
		return "#waiting=" + cluster
	default:
		return ""
	}
}
