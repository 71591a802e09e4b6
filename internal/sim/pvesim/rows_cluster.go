package pvesim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	version = "9.2.11"
	repoID  = "5e1f0c7a9b3d2468"
)

func (c *Cluster) getVersion(*request) (any, *Error) {
	return row{"version": version, "release": "9.2", "repoid": repoID}, nil
}

func (c *Cluster) getClusterStatus(*request) (any, *Error) {
	var members []row
	for i, n := range c.nodes {
		members = append(members, row{
			"type": "node", "id": "node/" + n.Name, "name": n.Name, "nodeid": i + 1, "level": "",
			"ip": fmt.Sprintf("192.0.2.%d", i+1), "local": bit(n.Name == c.cfg.Entry), "online": bit(n.isMember()),
		})
	}
	if c.cfg.Standalone {
		members[0]["nodeid"] = 0
		return members, nil
	}
	cluster := row{
		"type": "cluster", "id": "cluster", "name": c.cfg.Name,
		"nodes": len(c.nodes), "version": len(c.nodes), "quorate": bit(c.quorate()),
	}
	return append([]row{cluster}, shuffled(members)...), nil
}

func (n *node) haState() string {
	switch {
	case n.State == Maintenance:
		return "maintenance"
	case n.isMember():
		return "online"
	default:
		return "unknown"
	}
}

func (c *Cluster) getHAStatus(*request) (any, *Error) {
	quorum := row{"id": "quorum", "type": "quorum", "node": c.cfg.Entry, "status": "OK", "quorate": bit(c.quorate())}
	if !c.quorate() {
		quorum["status"] = fmt.Sprintf("No quorum on node '%s'!", c.cfg.Entry)
	}
	fencing := row{"id": "fencing", "type": "fencing", "node": c.cfg.Entry}
	if !c.runsHA() {
		fencing["armed-state"], fencing["status"] = "standby", "standby (CRM watchdog standby)"
		return []row{quorum, fencing}, nil
	}
	fencing["armed-state"], fencing["status"] = "armed", "armed (CRM watchdog active)"
	rows := []row{quorum, managerRow("master", "master", c.cfg.Entry, "active", time.Now()), fencing}
	for _, n := range c.nodes {
		state, seen := "active, watchdog active", time.Now()
		if n.State == Maintenance {
			state = "maintenance mode, watchdog active"
		} else if !n.answers() {
			state, seen = "old timestamp - dead?, watchdog standby", seen.Add(-time.Minute)
		}
		rows = append(rows, managerRow("lrm:"+n.Name, "lrm", n.Name, state, seen))
	}
	for _, g := range c.guestsByID() {
		if g.HA {
			rows = append(rows, serviceRow(g))
		}
	}
	return rows, nil
}

func managerRow(id, kind, node, state string, seen time.Time) row {
	status := fmt.Sprintf("%s (%s, %s)", node, state, seen.Format(time.ANSIC))
	return row{"id": id, "type": kind, "node": node, "status": status, "timestamp": seen.Unix()}
}

func (g *guest) haState() string {
	if g.Running {
		return "started"
	}
	return "stopped"
}

func serviceRow(g *guest) row {
	sid := fmt.Sprintf("vm:%d", g.ID)
	if g.Container {
		sid = fmt.Sprintf("ct:%d", g.ID)
	}
	state := g.haState()
	return row{
		"id": "service:" + sid, "type": "service", "sid": sid, "node": g.Node,
		"status": fmt.Sprintf("%s (%s, %s)", sid, g.Node, state),
		"state":  state, "crm_state": state, "request_state": state, "max_restart": 1, "max_relocate": 1,
	}
}

func (c *Cluster) getMappings(r *request) (any, *Error) {
	rows := []row{}
	sum := digest(c.mappings)
	for _, m := range c.mappings {
		if !c.may(r, "/mapping/pci/"+m.Name, "Mapping.Audit", "Mapping.Use", "Mapping.Modify") {
			continue
		}
		entries := []string{}
		for _, node := range slices.Sorted(maps.Keys(m.Devices)) {
			for i, address := range m.Devices[node] {
				entries = append(entries, strings.Join([]string{
					"id=10de:2236", fmt.Sprint("iommugroup=", 10+i), "node=" + node, "path=" + fullAddress(address), "subsystem-id=10de:1482",
				}, ","))
			}
		}
		mapping := row{"id": m.Name, "type": "pci", "map": entries, "digest": sum}
		setIfAny(mapping, "mdev", bit(len(m.MDevs) > 0))
		rows = append(rows, mapping)
	}
	return shuffled(rows), nil
}
