package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/bytesize"
)

func newClustersCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "clusters",
		Short:   "Show each cluster's terms, what it has borrowed and owes, and when its adapter was heard",
		Example: "  headroom clusters\n  headroom clusters -o json | jq '.clusters[].debts'",
		Args:    atMost(0),
	}
	return asReader(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		// Terms name classes, and only the class says which host they are for.
		capacity, err := c.capacity(ctx, nil)
		if err != nil {
			return c.showRefusal(err)
		}
		draw := func(p *page, list restv1.ClusterList) { drawClusters(p, list, capacity.Classes) }
		return fetch(c, draw, func() (*http.Response, error) { return c.api.ListClusters(ctx) })
	})
}

func drawClusters(p *page, list restv1.ClusterList, classes []restv1.Fit) {
	if len(list.Clusters) == 0 {
		p.linef("No cluster has terms, machines or reservations.")
		return
	}
	hostOf := map[string]string{}
	for _, fit := range classes {
		hostOf[fit.Class] = fit.Host
	}
	var rows [][]string
	for _, cluster := range list.Clusters {
		rows = append(rows, clusterRows(cluster, hostOf)...)
	}
	p.table([]string{"CLUSTER", "HOST", "USES", "BORROWED", "GUARANTEE", "LIMIT", "WARM", "RECLAIM", "PRIORITY", "LENT"}, rows)
	drawReadyMade(p, list.Clusters)
	drawAdapters(p, list.Clusters)
	for _, cluster := range list.Clusters {
		if waitsFor := formatDemand(cluster.Demand); waitsFor != "" {
			p.blank()
			p.linef("%s has pods waiting for %s.", cluster.Name, waitsFor)
		}
		for _, debt := range cluster.Debts {
			p.blank()
			drawDebt(p, cluster.Name, debt)
		}
	}
}

func drawReadyMade(p *page, clusters []restv1.Cluster) {
	var rows [][]string
	for _, cluster := range clusters {
		for _, share := range cluster.ReadyMade {
			var limit, warm, lent string
			if share.Limit != nil {
				limit = fmt.Sprint(*share.Limit)
			}
			if count := cluster.Terms.Warm[share.Class]; count > 0 {
				warm = fmt.Sprint(count)
			}
			if cluster.Lend {
				lent = fmt.Sprint(share.Lent)
			}
			rows = append(rows, []string{
				cluster.Name, share.Class, fmt.Sprint(share.Use), fmt.Sprint(share.Borrowed), fmt.Sprint(share.Guarantee), limit, warm, lent,
			})
		}
	}
	if len(rows) > 0 {
		p.blank()
		p.table([]string{"CLUSTER", "READY-MADE CLASS", "USES", "BORROWED", "GUARANTEE", "LIMIT", "WARM", "LENT"}, rows)
	}
}

func drawDebt(p *page, cluster string, debt restv1.Debt) {
	amount := bytesize.Format(debt.Amount.Memory)
	if debt.Host == "" {
		amount = "ready-made machines"
	}
	// Older oracles give no reason, and know only guarantees.
	purpose := cmp.Or(debt.Purpose, "the guarantee of "+strings.Join(debt.Creditors, " and "))
	due := "by"
	if debt.Overdue {
		due = "due since"
	}
	p.linef("%s owes %s for %s, %s %s:", cluster, amount, purpose, due, debt.By.Local().Format("Mon 15:04 MST"))
	drawMachines(p, restv1.MachineList{Machines: debt.Machines})
	for _, machine := range debt.Staying {
		p.linef("%s stays: %s", machine.Name, machine.Stays)
	}
	if debt.Reason != "" && !debt.Enforced {
		p.linef("Nothing is drained for this, since the reclaim of %s does not cover it.", cluster)
	}
}

// formatDemand is empty if no pod waits.
func formatDemand(demand *restv1.Demand) string {
	if demand == nil {
		return ""
	}
	var parts []string
	if len(demand.Machines) > 0 {
		parts = append(parts, formatCounts(demand.Machines))
	}
	for _, d := range demand.Shapes {
		parts = append(parts, fmt.Sprintf("%d of %d vCPUs and %s", d.Count, d.Shape.CPUs, bytesize.Format(d.Shape.Memory)))
	}
	return strings.Join(parts, " + ")
}

// clusterRows has a row for each host on which a cluster has machines or terms.
// Ready-made machines have a table of their own. Other terms whose class is on no host get a row without one.
func clusterRows(cluster restv1.Cluster, hostOf map[string]string) (rows [][]string) {
	isReadyMade := func(class string) bool {
		return slices.ContainsFunc(cluster.ReadyMade, func(share restv1.ReadyMadeShare) bool { return share.Class == class })
	}
	shares := map[string]restv1.HostShare{}
	for _, terms := range []map[string]int{cluster.Terms.Guarantee, cluster.Terms.Limit, cluster.Terms.Warm} {
		for class := range terms {
			if !isReadyMade(class) {
				shares[hostOf[class]] = restv1.HostShare{}
			}
		}
	}
	for _, share := range cluster.Hosts {
		shares[share.Host] = share
	}
	if len(shares) == 0 {
		shares[""] = restv1.HostShare{}
	}
	for _, host := range slices.Sorted(maps.Keys(shares)) {
		onThisHost := func(terms map[string]int) string {
			terms = maps.Clone(terms)
			maps.DeleteFunc(terms, func(class string, _ int) bool { return hostOf[class] != host || isReadyMade(class) })
			return formatCounts(terms)
		}
		var priority, lent string
		if cluster.Priority != 0 {
			priority = fmt.Sprint(cluster.Priority)
		}
		if cluster.Lend {
			lent = bytesize.Format(shares[host].Lent.Memory)
		}
		rows = append(rows, []string{
			cluster.Name, host, bytesize.Format(shares[host].Use.Memory), bytesize.Format(shares[host].Borrowed.Memory),
			onThisHost(cluster.Terms.Guarantee), onThisHost(cluster.Terms.Limit), onThisHost(cluster.Terms.Warm),
			formatReclaim(cluster), priority, lent,
		})
	}
	return rows
}

// formatReclaim lists the reasons for which a cluster gives way.
func formatReclaim(cluster restv1.Cluster) string {
	if !cluster.Reclaim {
		return "none"
	}
	// Older oracles list no reasons, and know only guarantees.
	return cmp.Or(strings.Join(cluster.ReclaimFor, ","), "guarantee")
}

// formatCounts writes terms as "8 etl + 1 small".
func formatCounts(byClass map[string]int) string {
	var parts []string
	for _, class := range slices.Sorted(maps.Keys(byClass)) {
		parts = append(parts, fmt.Sprint(byClass[class], " ", class))
	}
	return strings.Join(parts, " + ")
}
