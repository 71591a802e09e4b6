package pvesim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// getResources knows at once which guests exist, where they are, and their locks and tags. All else comes from reports.
func (c *Cluster) getResources(r *request) (any, *Error) {
	only, err := r.choice("type", "vm", "storage", "node", "sdn")
	if err != nil {
		return nil, err
	}
	latest := c.latestReports()
	rows := []row{}
	for _, part := range []struct {
		name string
		list func(*request, reports) []row
	}{
		{"pool", c.poolResources}, {"vm", c.guestResources}, {"node", c.nodeResources},
		{"storage", c.storageResources}, {"network", c.networkResources},
	} {
		if only == "" || only == part.name {
			rows = append(rows, part.list(r, latest)...)
		}
	}
	return rows, nil
}

func (c *Cluster) poolResources(r *request, _ reports) (rows []row) {
	for _, pool := range slices.Sorted(maps.Keys(c.pools)) {
		if c.may(r, "/pool/"+pool, "Pool.Audit") {
			rows = append(rows, row{"id": "/pool/" + pool, "type": "pool", "pool": pool})
		}
	}
	return rows
}

func (c *Cluster) guestResources(r *request, latest reports) (rows []row) {
	for _, g := range c.guestsByID() {
		if !c.may(r, guestPath(g.ID), "VM.Audit") {
			continue
		}
		entry := row{"id": fmt.Sprintf("%s/%d", g.kind(), g.ID), "type": g.kind(), "vmid": g.ID, "node": g.Node, "status": "unknown"}
		if s, ok := latest.guests[g.ID]; ok {
			maps.Copy(entry, s.figures())
			entry["maxcpu"], entry["template"] = s.cpus, bit(s.template)
			entry["diskread"], entry["diskwrite"], entry["memhost"] = 0, 0, s.resident
		}
		setIfAny(entry, "lock", g.Lock)
		setIfAny(entry, "tags", strings.Join(g.visible().Tags, ";"))
		if g.Pool != "" && c.may(r, "/pool/"+g.Pool, "Pool.Audit") {
			entry["pool"] = g.Pool
		}
		if g.HA {
			entry["hastate"] = g.haState()
		}
		rows = append(rows, entry)
	}
	return rows
}

func (c *Cluster) nodeResources(r *request, latest reports) (rows []row) {
	runsHA := c.runsHA()
	for _, n := range c.nodes {
		entry := c.nodeRow(r, n, latest.byNode[n.Name])
		entry["cgroup-mode"] = 2
		if runsHA {
			entry["hastate"] = n.haState()
		}
		rows = append(rows, entry)
	}
	return shuffled(rows)
}

func (c *Cluster) storageResources(r *request, latest reports) (rows []row) {
	for _, s := range shuffled(slices.Clone(c.storages)) {
		if !c.may(r, "/storage/"+s.Name, "Datastore.Audit") {
			continue
		}
		for _, n := range c.nodes {
			if !s.enabledOn(n.Name) {
				continue
			}
			entry := row{
				"id": "storage/" + n.Name + "/" + s.Name, "type": "storage", "storage": s.Name, "node": n.Name,
				"plugintype": s.Type, "shared": bit(s.Shared), "content": commaSet(s.Content), "status": "unknown",
			}
			if report := latest.byNode[n.Name]; report != nil && report.storages[s.Name].Active {
				status := report.storages[s.Name]
				entry["status"], entry["maxdisk"], entry["disk"] = "available", status.Total, status.Used
			}
			rows = append(rows, entry)
		}
	}
	return rows
}

func (c *Cluster) networkResources(r *request, _ reports) (rows []row) {
	if !c.may(r, "/sdn/zones/localnetwork", "SDN.Audit") {
		return nil
	}
	for _, n := range c.nodes {
		rows = append(rows, row{
			"id": "network/" + n.Name + "/zone/localnetwork", "type": "network", "node": n.Name,
			"network": "localnetwork", "network-type": "zone", "status": "ok",
		})
	}
	return rows
}
