package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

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
}

func newPlanCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show the week ahead, or try a change without applying it",
		Long: `Show who is guaranteed what in the week ahead, and flag guarantees that cannot fit.
With --config or --class-file, try those files against what the oracle sees now.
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
		capacity, capacityErr := c.capacity(ctx, nil)
		if err := errors.Join(forecastErr, clustersErr, capacityErr); err != nil {
			return err
		}
		if len(forecast.Warnings) > 0 {
			err = cli.WithCode(exitNoRoom, errors.New("the plan has warnings"))
		}
		return errors.Join(show(c.printer, plan{forecast, capacity.Classes, clusters.Clusters}, drawPlan), staleError(capacity), err)
	})
}

func drawPlan(p *page, plan plan) {
	zone, err := time.LoadLocation(plan.Timezone)
	if err != nil {
		zone = time.UTC
	}
	names := slices.Sorted(maps.Keys(plan.Periods[0].Clusters))
	var rows [][]string
	for _, period := range plan.Periods {
		row := []string{period.From.In(zone).Format("Mon 02 Jan 15:04")}
		for _, name := range names {
			row = append(row, formatCounts(period.Clusters[name].Guarantee))
		}
		var hosts []string
		for _, host := range period.Hosts {
			text := fmt.Sprintf("%s: %s of %s", host.Host, bytesize.Format(host.Guaranteed.Memory), bytesize.Format(host.Room.Memory))
			if host.Problem != "" {
				text += " DOES NOT FIT"
			}
			hosts = append(hosts, text)
		}
		rows = append(rows, append(row, strings.Join(hosts, "; ")))
	}
	if len(names) == 0 {
		p.linef("No cluster has terms, so room goes to whoever asks first.")
	} else {
		p.table(slices.Concat([]string{"FROM (" + plan.Timezone + ")"}, names, []string{"GUARANTEED"}), rows)
	}
	p.blank()
	drawClusters(p, restv1.ClusterList{Clusters: plan.Clusters}, plan.Classes)
	if len(plan.Classes) > 0 {
		p.blank()
		drawFits(p, plan.Classes...)
	}
	drawWarnings(p, plan.Warnings)
}
