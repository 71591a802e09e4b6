package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/quantity"
)

func newClustersCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "clusters",
		Short:   "Show each cluster's terms, what it has borrowed, and what it owes",
		Example: "  headroom clusters\n  headroom clusters -o json | jq '.clusters[].debts'",
		Args:    atMost(0),
	}
	return asReader(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		return fetch(c, drawClusters, func() (*http.Response, error) { return c.api.ListClusters(ctx) })
	})
}

func drawClusters(p *page, list restv1.ClusterList) {
	if len(list.Clusters) == 0 {
		p.linef("No cluster has terms, machines or reservations.")
		return
	}
	var rows [][]string
	for _, cluster := range list.Clusters {
		hosts := cluster.Hosts
		if len(hosts) == 0 {
			hosts = []restv1.HostShare{{}}
		}
		for _, on := range hosts {
			rows = append(rows, []string{
				cluster.Name, on.Host, quantity.Format(on.Use.Memory), quantity.Format(on.Borrowed.Memory),
				counts(cluster.Terms.Guarantee), counts(cluster.Terms.Limit), counts(cluster.Terms.Warm), fmt.Sprint(cluster.Reclaim),
			})
		}
	}
	p.table([]string{"CLUSTER", "HOST", "USES", "BORROWED", "GUARANTEE", "LIMIT", "WARM", "RECLAIM"}, rows)
	for _, cluster := range list.Clusters {
		for _, debt := range cluster.Debts {
			p.blank()
			p.linef("%s owes %s to %s by %s:", cluster.Name, quantity.Format(debt.Amount.Memory), strings.Join(debt.Creditors, " and "), debt.By.Local().Format("Mon 15:04 MST"))
			drawMachines(p, restv1.MachineList{Machines: debt.Machines})
		}
	}
}

// counts writes terms as "8 etl + 1 small".
func counts(byClass map[string]int) string {
	var parts []string
	for _, class := range slices.Sorted(maps.Keys(byClass)) {
		parts = append(parts, fmt.Sprint(byClass[class], " ", class))
	}
	return strings.Join(parts, " + ")
}
