package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/bytesize"
)

func newExplainCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain CLASS",
		Short: "Say why machines do not fit, who has the room, and when that changes",
		Example: `  headroom explain worker --count 3
  headroom explain etl --count 8 --cluster batch`,
		Args: cobra.MatchAll(atLeastOne(missingClass), atMost(1)),
	}
	count := cmd.Flags().Int("count", 1, "how many machines are wanted")
	cluster := cmd.Flags().String("cluster", "", "answer as for the cluster of this `name`")
	return asReader(cmd, getenv, func(ctx context.Context, c client, args []string) error {
		return fetch(c, drawExplanation, func() (*http.Response, error) {
			return c.api.Explain(ctx, args[0], &restv1.ExplainParams{Count: count, Cluster: given(cmd, "cluster", *cluster)})
		})
	})
}

func drawExplanation(p *page, e restv1.Explanation) {
	p.linef("%s", e.Summary)
	var rows [][]string
	for _, holder := range e.Holders {
		name := holder.Name
		if holder.IsCluster {
			name = "cluster " + name
		}
		rows = append(rows, append([]string{name, fmt.Sprint(holder.Machines)}, amountCells(holder.Amount)...))
	}
	if len(rows) > 0 {
		p.blank()
		p.table([]string{"HOLDER", "MACHINES", "MEMORY", "CPUS", "DISK"}, rows)
	}
	if len(e.WouldHaveToGo) > 0 {
		p.blank()
		p.linef("The least that would have to go:")
		drawMachines(p, restv1.MachineList{Machines: e.WouldHaveToGo})
	}
}

func amountCells(a restv1.Amount) []string {
	return []string{bytesize.Format(a.Memory), fmt.Sprint(a.CPUs), bytesize.Format(a.Disk)}
}
