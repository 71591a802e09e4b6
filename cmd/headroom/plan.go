package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/bytesize"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/oracle"
)

// plan is the week ahead, and what would fit and be owed now.
type plan struct {
	restv1.Forecast
	Classes  []restv1.Fit     `json:"classes"`
	Clusters []restv1.Cluster `json:"clusters"`
	Claims   []restv1.Claim   `json:"claims"`
	// Drains are the machines that adapters would be told to give back.
	Drains []restv1.Machine `json:"drains"`
	// isTrial says that a file was tried.
	isTrial bool
}

func newPlanCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show the week ahead, or try a change without applying it",
		Long: `Show who is guaranteed what in the week ahead, and flag guarantees that cannot fit.
With --config or --class-file, try those files against what the oracle sees now.
It then says which machines would be drained.
The oracle itself is not changed. It exits with 3 if anything is flagged.`,
		Example: `  headroom plan
  headroom plan --config new.yaml
  headroom plan --class-file bigger-worker.yaml`,
		Args: atMost(0),
	}
	var change oracle.WhatIf
	cmd.Flags().StringVar(&change.ConfigFile, "config", "", "a configuration `file` to try")
	cmd.Flags().StringArrayVar(&change.ClassFiles, "class-file", nil, "a `file` of MachineClasses to try; may be repeated")
	return asReader(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		seen, err := c.snapshot(ctx)
		if err != nil {
			return c.showRefusal(err)
		}
		if c.api, err = replay(seen, change); err != nil {
			return cli.WithCode(cli.ExitUsage, err)
		}
		forecast, forecastErr := ask[restv1.Forecast](func() (*http.Response, error) { return c.api.GetForecast(ctx) })
		clusters, clustersErr := ask[restv1.ClusterList](func() (*http.Response, error) { return c.api.ListClusters(ctx) })
		claims, claimsErr := ask[restv1.ClaimList](func() (*http.Response, error) { return c.api.ListClaims(ctx) })
		capacity, capacityErr := c.capacity(ctx, nil)
		if err := errors.Join(forecastErr, clustersErr, claimsErr, capacityErr); err != nil {
			return err
		}
		if len(forecast.Warnings) > 0 {
			err = cli.WithCode(exitNoRoom, errors.New("the plan has warnings"))
		}
		planned := plan{
			Forecast: forecast, Classes: capacity.Classes, Clusters: clusters.Clusters, Claims: claims.Claims,
			Drains: drainsOf(clusters.Clusters), isTrial: change.ConfigFile != "" || len(change.ClassFiles) > 0,
		}
		return errors.Join(show(c.printer, planned, drawPlan), staleError(capacity), err)
	})
}

func drainsOf(clusters []restv1.Cluster) []restv1.Machine {
	drains := []restv1.Machine{}
	for _, cluster := range clusters {
		for _, debt := range cluster.Debts {
			for _, machine := range debt.Machines {
				if debt.Enforced && machine.Removable {
					drains = append(drains, machine)
				}
			}
		}
	}
	return drains
}

func drawPlan(p *page, plan plan) {
	drawWeek(p, plan.Forecast)
	p.blank()
	drawClusters(p, restv1.ClusterList{Clusters: plan.Clusters}, plan.Classes)
	if len(plan.Claims) > 0 {
		p.blank()
		drawClaims(p, restv1.ClaimList{Claims: plan.Claims})
	}
	if len(plan.Classes) > 0 {
		p.blank()
		drawFits(p, plan.Classes...)
	}
	if plan.isTrial {
		p.blank()
		p.linef("With this change, and if use stays as it is, these would be drained: %s", cmp.Or(machineNames(plan.Drains), "no machines"))
	}
	drawWarnings(p, plan.Warnings)
}

func drawWeek(p *page, forecast restv1.Forecast) {
	names := slices.Sorted(maps.Keys(forecast.Periods[0].Clusters))
	if len(names) == 0 {
		p.linef("No cluster has terms, so room goes to whoever asks first.")
		if len(forecast.Periods) == 1 {
			return
		}
	}
	var rows [][]string
	floorMoves := hostsWhoseFloorMoves(forecast.Periods)
	for _, period := range forecast.Periods {
		row := []string{formatMoment(period.From, forecast.Timezone)}
		for _, name := range names {
			row = append(row, formatCounts(period.Clusters[name].Guarantee))
		}
		var guaranteed, floors, claimed []string
		for _, host := range period.Hosts {
			text := fmt.Sprintf("%s: %s of %s", host.Host, bytesize.Format(host.Guaranteed.Memory), bytesize.Format(host.Room.Memory))
			if host.Problem != "" {
				text += " DOES NOT FIT"
			}
			guaranteed = append(guaranteed, text)
			if floorMoves[host.Host] {
				floors = append(floors, host.Host+": "+bytesize.Format(host.ARCFloor))
			}
			if host.Claimed > 0 {
				claimed = append(claimed, host.Host+": "+bytesize.Format(host.Claimed))
			}
		}
		rows = append(rows, append(row, strings.Join(guaranteed, "; "), strings.Join(floors, "; "), strings.Join(claimed, "; ")))
	}
	p.table(slices.Concat([]string{"FROM (" + forecast.Timezone + ")"}, names, []string{"GUARANTEED", "ARC FLOOR", "CLAIMED"}), rows)
}

func hostsWhoseFloorMoves(periods []restv1.Period) map[string]bool {
	last, moves := map[string]int64{}, map[string]bool{}
	for _, period := range periods {
		for _, host := range period.Hosts {
			if floor, isKnown := last[host.Host]; isKnown && floor != host.ARCFloor {
				moves[host.Host] = true
			}
			last[host.Host] = host.ARCFloor
		}
	}
	return moves
}
