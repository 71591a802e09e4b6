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
)

func newCapacityCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capacity [CLASS]",
		Short: "Show how many more machines fit, and why no more",
		Long: `Show how many more machines of each class fit, and each host's budget.
With CLASS, show what each limit allows that class.

A stale answer is printed too, and exits with 4. A fresh one exits with 0 even if
nothing fits: to test for room, use 'headroom reserve --dry-run'.`,
		Example: `  headroom capacity
  headroom capacity worker --cluster batch
  headroom capacity worker -o json | jq .fits`,
		Args: atMost(1),
	}
	cluster := cmd.Flags().String("cluster", "", "answer as for the cluster of this `name`")
	return asReader(cmd, getenv, func(ctx context.Context, c client, args []string) error {
		if len(args) == 1 {
			return c.showClass(ctx, args[0], given(cmd, "cluster", *cluster))
		}
		capacity, err := c.capacity(ctx, given(cmd, "cluster", *cluster))
		if err != nil {
			return c.showRefusal(err)
		}
		return errors.Join(show(c.printer, capacity, drawCapacity), staleError(capacity))
	})
}

func (c client) capacity(ctx context.Context, cluster *string) (restv1.Capacity, error) {
	return ask[restv1.Capacity](func() (*http.Response, error) {
		return c.api.GetCapacity(ctx, &restv1.GetCapacityParams{Cluster: cluster})
	})
}

func (c client) showClass(ctx context.Context, class string, cluster *string) error {
	fit, err := ask[restv1.Fit](func() (*http.Response, error) {
		return c.api.GetClass(ctx, class, &restv1.GetClassParams{Cluster: cluster})
	})
	if err != nil {
		return c.showRefusal(err)
	}
	if fit.LimitedBy == "stale" {
		err = cli.WithCode(exitUnavailable, fmt.Errorf("the answer is stale: %s", fit.Reason))
	}
	return errors.Join(show(c.printer, fit, drawClass), err)
}

// staleError names the sources that are stale. It is nil if none is.
func staleError(capacity restv1.Capacity) error {
	var stale []error
	for _, host := range capacity.Hosts {
		if host.Stale {
			stale = append(stale, fmt.Errorf("the view of host %s is stale: %s", host.Name, host.Reason))
		}
	}
	if omni := capacity.Omni; omni != nil && omni.Stale {
		stale = append(stale, fmt.Errorf("the view of Omni is stale: %s", omni.Reason))
	}
	if len(stale) == 0 {
		return nil
	}
	return cli.WithCode(exitUnavailable, errors.Join(stale...))
}

func drawCapacity(p *page, capacity restv1.Capacity) {
	if len(capacity.Classes) == 0 {
		p.linef("No classes are known. The oracle reads them from Omni and from its classFiles.")
	} else {
		drawFits(p, capacity.Classes...)
	}
	if len(capacity.Classes) > 1 {
		p.linef("Classes share the room, so their counts do not add up.")
	}
	warnings := capacity.Warnings
	for _, fit := range capacity.Classes {
		warnings = append(warnings, withSubject("class "+fit.Class, fit.Warnings)...)
	}
	for _, host := range capacity.Hosts {
		p.blank()
		drawHost(p, host)
		warnings = append(warnings, withSubject("host "+host.Name, host.Warnings)...)
		for _, pool := range host.Pools {
			if pool.Problem != "" {
				warnings = append(warnings, "host "+host.Name+": "+pool.Problem)
			}
		}
	}
	drawWarnings(p, warnings)
}

func drawClass(p *page, fit restv1.Fit) {
	drawFits(p, fit)
	var rows [][]string
	for _, limit := range slices.SortedFunc(maps.Keys(fit.FitsBy), func(a, b string) int {
		return cmp.Or(cmp.Compare(fit.FitsBy[a], fit.FitsBy[b]), cmp.Compare(a, b))
	}) {
		rows = append(rows, []string{limit, fmt.Sprint(fit.FitsBy[limit])})
	}
	if len(rows) > 0 {
		p.blank()
		p.table([]string{"LIMIT", "ALLOWS"}, rows)
	}
	drawWarnings(p, fit.Warnings)
}

func drawFits(p *page, fits ...restv1.Fit) {
	var rows [][]string
	for _, fit := range fits {
		count := fmt.Sprint(fit.Fits)
		if fit.Estimate {
			count += " (estimate)"
		}
		if fit.LastKnownFits != nil {
			count += fmt.Sprintf(" (was %d)", *fit.LastKnownFits)
		}
		cpus, memory, disks := shapeCells(fit.Shape)
		rows = append(rows, []string{fit.Class, fit.Host, cpus, memory, disks, count, fit.LimitedBy, fit.Reason})
	}
	p.table([]string{"CLASS", "HOST", "CPUS", "MEMORY", "DISKS", "FITS", "LIMITED BY", "WHY"}, rows)
}

func drawHost(p *page, host restv1.Host) {
	if host.AsOf == nil {
		p.linef("Host %s has never been read.", host.Name)
		return
	}
	facts := []string{"read " + p.age(host.AsOf) + " ago"}
	if host.Version != "" {
		facts = append([]string{host.Version}, facts...)
	}
	if host.Stale {
		facts = append(facts, "stale")
	}
	p.linef("Host %s (%s)", host.Name, strings.Join(facts, ", "))

	drawBudgets(p, host.Memory, host.CPU, host.Pools, nil)
	for _, node := range host.Nodes {
		p.blank()
		p.linef("%s", strings.TrimSpace(fmt.Sprintf("Node %s of host %s %s", node.Name, host.Name, node.Problem)))
		drawBudgets(p, node.Memory, node.CPU, node.Pools, node.Devices)
	}
}

func drawBudgets(p *page, memory restv1.MemoryBudget, cpu restv1.CPUBudget, pools []restv1.PoolBudget, devices []restv1.DeviceBudget) {
	size := bytesize.Format
	rest := fmt.Sprintf("%s ARC floor, %s system", size(memory.ARCFloor), size(memory.SystemReserve))
	if memory.SystemExcess > 0 {
		rest += ", " + size(memory.SystemExcess) + " more in use or kept free by ZFS"
	}
	if memory.SetAside > 0 {
		rest += ", " + size(memory.SetAside) + " set aside for nodes that fail"
	}
	rows := [][]string{
		{"memory", size(memory.Total), size(memory.VMs), size(memory.Pending), size(memory.Held), size(memory.Free), rest},
		{"vCPUs", fmt.Sprintf("%d (%d x %g)", cpu.Total, cpu.Cores, cpu.Ratio),
			fmt.Sprint(cpu.VMs), fmt.Sprint(cpu.Pending), fmt.Sprint(cpu.Held), fmt.Sprint(cpu.Free), ""},
	}
	for _, pool := range pools {
		rows = append(rows, []string{
			"pool " + pool.Name, size(pool.Total), size(pool.VMs), size(pool.Pending), size(pool.Held), size(pool.Free),
			fmt.Sprintf("%s used, %s kept free", size(pool.Used), size(pool.KeepFree)),
		})
	}
	for _, device := range devices {
		rows = append(rows, []string{"device " + device.Name, fmt.Sprint(device.Total), "", "", "", fmt.Sprint(device.Free), ""})
	}
	p.table([]string{"RESOURCE", "TOTAL", "VMS", "PENDING", "HELD", "FREE", "THE REST"}, rows)
	if memory.ARC > 0 {
		p.linef("The ARC now holds %s.", size(memory.ARC))
	}
}

func withSubject(subject string, warnings []string) []string {
	var lines []string
	for _, warning := range warnings {
		lines = append(lines, subject+": "+warning)
	}
	return lines
}

func drawWarnings(p *page, warnings []string) {
	if len(warnings) > 0 {
		p.blank()
	}
	for _, warning := range warnings {
		p.linef("Warning: %s", warning)
	}
}
