package nutanix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

// describe adds the clusters to a view.
func (s *session) describe(view *model.HostView, clusters []*cluster) {
	names := namesOf(clusters)
	for _, c := range clusters {
		var nodes []model.NodeView
		for _, host := range c.computeHosts() {
			nodes = append(nodes, model.NodeView{
				Name: names.nodes[host.ID], Problem: c.problemOf(host), Groups: groupsOf(c, clusters), Balanced: true,
				Memory: max(host.Memory, 0), Cores: max(host.Threads, 0), Devices: c.gpusOf(host), WithoutZFS: true,
			})
		}
		// spareNodes keeps room in the host as a whole, so it stands in for the reserve only where there is one cluster.
		if len(clusters) > 1 || !s.sparesCover(c, nodes) {
			s.keepFailover(c, nodes)
		}
		view.Nodes = append(view.Nodes, nodes...)
		view.Storages = append(view.Storages, c.storages(names, s.written)...)
		for _, vm := range c.vms {
			view.VMs = append(view.VMs, vm.describe(names))
		}
		view.Warnings = append(view.Warnings, s.warningsOf(c, names)...)
	}
	slices.SortFunc(view.Nodes, func(a, b model.NodeView) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(view.Storages, func(a, b model.Storage) int { return strings.Compare(a.Name, b.Name) })
}

// computeHosts leaves out those that only serve storage. As nodes that take no VM, they would count as failed.
func (c *cluster) computeHosts() []hostRow {
	return filter(c.hosts, func(host hostRow) bool { return host.Type != "STORAGE_ONLY" })
}

// names are those of the view, by Prism Central's IDs. No two nodes have the same, nor do two storages.
type names struct{ nodes, storages map[string]string }

// namesOf falls back on the ID for a host whose name is odd or repeated.
// Each cluster has containers with the same names, so such a name gets its cluster's before it.
func namesOf(clusters []*cluster) names {
	hosts, containers, clusterNames := map[string]int{}, map[string]int{}, map[string]int{}
	for _, c := range clusters {
		clusterNames[c.Name]++
		for _, host := range c.hosts {
			hosts[host.Name]++
		}
		for _, container := range c.containers {
			containers[container.Name]++
		}
	}
	all := names{nodes: map[string]string{}, storages: map[string]string{}}
	for _, c := range clusters {
		for _, host := range c.hosts {
			all.nodes[host.ID] = host.ID
			if hosts[host.Name] == 1 && source.IsNodeName(host.Name) {
				all.nodes[host.ID] = host.Name
			}
		}
		for _, container := range c.containers {
			name := container.id()
			if containers[container.Name] == 1 {
				name = cmp.Or(container.Name, name)
			} else if clusterNames[c.Name] == 1 {
				name = c.Name + "/" + container.Name
			}
			all.storages[container.id()] = name
		}
	}
	return all
}

// groupsOf leaves out a name that two clusters have, which the provider refuses.
func groupsOf(c *cluster, all []*cluster) []string {
	if slices.ContainsFunc(all, func(other *cluster) bool { return other != c && other.Name == c.Name }) {
		return []string{c.ID}
	}
	return []string{c.Name, c.ID}
}

func (c *cluster) problemOf(host hostRow) string {
	state := host.Hypervisor.State
	switch {
	case !c.isReachable():
		return "is in a cluster that Prism Central cannot reach"
	case host.Hypervisor.Connection == "DISCONNECTED":
		return "is disconnected"
	case strings.Contains(state, "MAINTENANCE"), host.Maintenance != "" && !strings.EqualFold(host.Maintenance, "normal"):
		return "is in maintenance"
	case state != "ACROPOLIS_NORMAL":
		return fmt.Sprintf("is in the state %.60q", state)
	case host.Status != "" && host.Status != "NORMAL":
		return fmt.Sprintf("has the status %.60q", host.Status)
	case host.IsDegraded:
		return "is degraded"
	case host.Memory <= 0 || host.Threads <= 0:
		return "reports no memory or no CPUs"
	}
	return ""
}

func (s *session) warningsOf(c *cluster, names names) (warnings []string) {
	add := func(format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf("cluster %.80q ", c.Name)+fmt.Sprintf(format, args...))
	}
	if !c.isReachable() {
		add("cannot be reached by Prism Central, so nothing fits there: check its connection")
		return warnings
	}
	if c.VMCount == nil {
		add("does not say how many VMs it has, so hidden ones would not be noticed: check that the login may view them all")
	}
	if reason := c.whyReserveIsUnseen(); reason != "" && s.spareNodes == 0 {
		add("does not tell its HA reserve %s, so none is kept: if it has one, set spareNodes", reason)
	}
	var nowhere []string
	for _, vm := range c.vms {
		if !vm.isOff() && names.nodes[vm.Host.ID] == "" {
			nowhere = append(nowhere, vm.Name)
		}
	}
	if len(nowhere) > 0 {
		add("has VMs that are not off and are on no known node (%s): check them in Prism Central", model.Listed(nowhere))
	}
	if unnamed := c.gpusWithoutProfile(); len(unnamed) > 0 {
		add("has GPUs whose names no physical GPU profile has (%s), so they are not counted: check its GPU profiles", model.Listed(unnamed))
	}
	return warnings
}
