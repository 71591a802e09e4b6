package main

import (
	"context"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
)

func newFreezeCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "freeze",
		Short:   "Pause growth on a host or in a cluster",
		Long:    "Pause growth until 'headroom unfreeze', or for --ttl. Scale-down goes on.",
		Example: "  headroom freeze --host nas --ttl 2h --note 'replacing a disk'\n  headroom freeze --cluster dev",
		Args:    atMost(0),
	}
	var request restv1.FreezeRequest
	cmd.Flags().StringVar(&request.Host, "host", "", "the host's `name`")
	cmd.Flags().StringVar(&request.Cluster, "cluster", "", "the cluster's `name`")
	cmd.Flags().StringVar(&request.TTL, "ttl", "", "how long it lasts, as a `duration` such as 2h")
	cmd.Flags().StringVar(&request.Note, "note", "", "why; refusals quote this `text`")
	cmd.MarkFlagsOneRequired("host", "cluster")
	return asClient(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		return fetch(c, drawFreeze, func() (*http.Response, error) { return c.api.CreateFreeze(ctx, request) })
	})
}

func newUnfreezeCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unfreeze ID",
		Short:   "Lift a freeze",
		Example: `  headroom unfreeze "$(headroom freezes -o json | jq -r '.freezes[0].id')"`,
		Args:    cobra.MatchAll(atLeastOne("give a freeze's ID: 'headroom freezes' lists them"), atMost(1)),
	}
	return asClient(cmd, getenv, func(ctx context.Context, c client, args []string) error {
		return fetch(c, func(p *page, f restv1.Freeze) { p.linef("Freeze %s is lifted.", f.ID) },
			func() (*http.Response, error) { return c.api.DeleteFreeze(ctx, args[0]) })
	})
}

func newFreezesCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{Use: "freezes", Short: "List the freezes in force", Example: "  headroom freezes", Args: atMost(0)}
	return asReader(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		return fetch(c, drawFreezes, func() (*http.Response, error) { return c.api.ListFreezes(ctx) })
	})
}

func drawFreeze(p *page, f restv1.Freeze) {
	drawFreezes(p, restv1.FreezeList{Freezes: []restv1.Freeze{f}})
}

func drawFreezes(p *page, list restv1.FreezeList) {
	if len(list.Freezes) == 0 {
		p.linef("Nothing is frozen.")
		return
	}
	var rows [][]string
	for _, f := range list.Freezes {
		until := "it is lifted"
		if f.Until != nil {
			until = f.Until.Local().Format(time.DateTime)
		}
		rows = append(rows, []string{f.ID, f.Host, f.Cluster, until, f.Owner, f.Note})
	}
	p.table([]string{"ID", "HOST", "CLUSTER", "UNTIL", "TOKEN", "NOTE"}, rows)
}
