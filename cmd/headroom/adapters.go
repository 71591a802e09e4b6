package main

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
)

func newForgetAdapterCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "forget-adapter CLUSTER",
		Short:   "Say that a cluster's adapter was stopped on purpose",
		Long:    "Say that a cluster's adapter was stopped on purpose. The oracle does not miss it until it has been heard again.",
		Example: "  headroom forget-adapter dev",
		Args:    cobra.MatchAll(atLeastOne("give a cluster's name: 'headroom clusters' lists them"), atMost(1)),
	}
	return asClient(cmd, getenv, func(ctx context.Context, c client, args []string) error {
		return fetch(c, func(p *page, _ restv1.Adapter) {
			p.linef("The adapter of %s is not missed until it has been heard again.", args[0])
		},
			func() (*http.Response, error) { return c.api.ForgetAdapter(ctx, args[0]) })
	})
}

// drawAdapters draws nothing if no cluster has an adapter or should have one.
func drawAdapters(p *page, clusters []restv1.Cluster) {
	var rows [][]string
	for _, cluster := range clusters {
		a := cluster.Adapter
		if a == nil {
			continue
		}
		heard := "never"
		if a.HeardAt != nil {
			heard = p.age(a.HeardAt) + " ago"
		}
		rows = append(rows, []string{cluster.Name, a.State, heard, a.Kind, a.Version, a.Trouble})
	}
	if len(rows) > 0 {
		p.blank()
		p.table([]string{"CLUSTER", "ADAPTER", "LAST HEARD", "KIND", "VERSION", "TROUBLE"}, rows)
	}
}
