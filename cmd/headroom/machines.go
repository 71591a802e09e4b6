package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
)

func newMachinesCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "machines",
		Short: "List everything that takes room",
		Long: `List everything that is charged to a host, by its budget line: VMs on the host
(vms), machines that Omni has ordered (pending) and reservations and claims (held).

If a source is stale, what is known is printed and the exit code is 4.`,
		Example: `  headroom machines
  headroom machines -o json | jq '.machines[] | select(.state == "failed")'`,
		Args: atMost(0),
	}
	return asReader(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		// The list cannot tell an empty host from one that was never read.
		capacity, err := c.capacity(ctx, nil)
		if err != nil {
			return c.showRefusal(err)
		}
		list, err := ask[restv1.MachineList](func() (*http.Response, error) { return c.api.ListMachines(ctx) })
		if err != nil {
			return c.showRefusal(err)
		}
		return errors.Join(show(c.printer, list, drawMachines), staleError(capacity))
	})
}

func drawMachines(p *page, list restv1.MachineList) {
	if len(list.Machines) == 0 {
		p.linef("No machines are known.")
		return
	}
	var rows [][]string
	for _, m := range list.Machines {
		owner := m.Cluster
		if m.ControlPlane {
			owner += " (control plane)"
		}
		cpus, memory, disks := shapeCells(m.Shape)
		rows = append(rows, []string{
			m.Name, placeOf(m.Host, m.Node), owner, m.Class, m.Line, m.State, fmt.Sprint(m.Count), cpus, memory, disks, p.age(m.Since),
			m.Handover, m.Stays, m.Outdated, m.Error,
		})
	}
	p.table([]string{"NAME", "HOST", "CLUSTER", "CLASS", "LINE", "STATE", "COUNT", "CPUS", "MEMORY", "DISKS", "AGE", "HANDOVER", "STAYS", "OUTDATED", "ERROR"}, rows)
}

func machineNames(machines []restv1.Machine) string {
	var names []string
	for _, m := range machines {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ")
}

// placeOf writes a node as host/node.
func placeOf(host, node string) string { return strings.TrimSuffix(host+"/"+node, "/") }
