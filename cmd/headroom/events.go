package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
)

func newEventsCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "events",
		Short:   "List the history of grants, refusals, debts and claims, newest first",
		Example: "  headroom events\n  headroom events --cluster dev --kind machine-reclaimed",
		Args:    atMost(0),
	}
	kind := cmd.Flags().String("kind", "", "only events of this `kind`")
	cluster := cmd.Flags().String("cluster", "", "only events of the cluster of this `name`")
	limit := cmd.Flags().Int("limit", 100, "at most this many, up to 5000")
	after := cmd.Flags().Int64("after", 0, "the page that follows the event with this `id`, or the oldest page for 0")
	return asClient(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		return fetch(c, drawEvents, func() (*http.Response, error) {
			return c.api.ListEvents(ctx, &restv1.ListEventsParams{
				Kind:    given(cmd, "kind", *kind),
				Cluster: given(cmd, "cluster", *cluster),
				After:   given(cmd, "after", *after),
				Limit:   limit,
			})
		})
	})
}

func drawEvents(p *page, list restv1.EventList) {
	if len(list.Events) == 0 {
		p.linef("There are no such events.")
		return
	}
	var rows [][]string
	for _, event := range list.Events {
		last, what := "", event.Message
		if event.Repeats > 0 {
			last = p.age(&event.LastAt)
		}
		if event.FirstMessage != "" {
			what = "the last time: " + what
		}
		if event.Intended {
			what += " (the terms intend this)"
		}
		rows = append(rows, []string{p.age(&event.At), event.Kind, fmt.Sprint(event.Repeats + 1), last, event.Actor, what})
	}
	p.table([]string{"AGE", "KIND", "TIMES", "LAST", "TOKEN", "WHAT"}, rows)
	if list.More {
		p.linef("Newer events follow: ask again with --after %d.", list.Events[0].ID)
	}
}
