package pvesim

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

const (
	rootSize = 96 * GiB
	rootUsed = 6 * GiB
	idleLoad = 0.0125
	kernel   = "6.17.4-1-pve"
)

// nodeRow is a node as /nodes and /cluster/resources list it. Without Sys.Audit it has no figures.
func (c *Cluster) nodeRow(r *request, n *node, last *report) row {
	status := n.status(last)
	entry := row{"id": "node/" + n.Name, "type": "node", "node": n.Name, "status": status.Status}
	if last == nil {
		return entry
	}
	entry["level"] = ""
	if !c.may(r, "/nodes/"+n.Name, "Sys.Audit") {
		return entry
	}
	entry["maxcpu"], entry["maxmem"], entry["maxdisk"] = last.node.CPUs, status.Memory, rootSize
	if n.isMember() {
		entry["cpu"], entry["mem"], entry["disk"] = idleLoad, status.MemoryUsed, rootUsed
		entry["uptime"] = secondsSince(last.node.bootedAt)
	}
	return entry
}

func (c *Cluster) getNodes(r *request) (any, *Error) {
	latest := c.latestReports()
	var rows []row
	for _, n := range c.nodes {
		entry := c.nodeRow(r, n, latest.byNode[n.Name])
		entry["ssl_fingerprint"] = strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256([]byte(n.Name))), " ", ":")
		rows = append(rows, entry)
	}
	return shuffled(rows), nil
}

func (c *Cluster) getNodeStatus(r *request) (any, *Error) {
	n := r.node
	used := n.measure(c.guestsOn(n.Name)).used
	available := n.Memory - used
	return row{
		// The page cache fills much of what is available, so "free" is far lower.
		"memory": row{"total": n.Memory, "used": used, "available": available, "free": available / 4},
		"cpuinfo": row{
			"cpus": n.CPUs, "cores": max(1, n.CPUs/2), "sockets": 1, "model": "Simulated CPU",
			"mhz": "3000.000", "hvm": "1", "flags": "fpu vmx pdpe1gb", "user_hz": 100,
		},
		"swap":   row{"total": 0, "used": 0, "free": 0},
		"ksm":    row{"shared": 0},
		"rootfs": row{"total": rootSize, "used": rootUsed, "free": rootSize - rootUsed, "avail": rootSize - rootUsed},
		"cpu":    idleLoad, "wait": 0, "idle": 0, "loadavg": []string{"0.20", "0.15", "0.10"},
		"uptime":         secondsSince(n.bootedAt),
		"pveversion":     "pve-manager/" + version + "/" + repoID,
		"kversion":       "Linux " + kernel + " #1 SMP",
		"current-kernel": row{"sysname": "Linux", "release": kernel, "version": "#1 SMP", "machine": "x86_64"},
		"boot-info":      row{"mode": "efi", "secureboot": 0},
	}, nil
}

var historySteps = map[string]time.Duration{
	"hour": time.Minute, "day": time.Minute, "week": 30 * time.Minute,
	"month": 30 * time.Minute, "year": 6 * time.Hour, "decade": 7 * 24 * time.Hour,
}

// getNodeHistory repeats the last report in sixty rows. Rows from before the boot, and the unfinished last one, have only a time.
func (c *Cluster) getNodeHistory(r *request) (any, *Error) {
	timeframe, err := r.choice("timeframe", "hour", "day", "week", "month", "year", "decade")
	if err != nil {
		return nil, err
	}
	if timeframe == "" {
		return nil, badParam("timeframe", "property is missing and it is not optional")
	}
	step := historySteps[timeframe]
	last := c.latestReports().byNode[r.node.Name]
	var rows []row
	for age := 59; age >= 0; age-- {
		at := time.Now().Truncate(step).Add(-time.Duration(age) * step)
		entry := row{}
		if last != nil && age > 0 && at.After(r.node.bootedAt) {
			entry = historyRow(last)
		}
		entry["time"] = at.Unix()
		rows = append(rows, entry)
	}
	return rows, nil
}

// historyRow holds averages, so even bytes come with a fraction.
func historyRow(last *report) row {
	average := func(bytes int64) float64 {
		if bytes == 0 {
			return 0
		}
		return float64(bytes) + 0.25
	}
	return row{
		"memtotal": last.node.Memory, "memused": average(last.memory.used),
		"memavailable": average(last.node.Memory - last.memory.used), "arcsize": average(last.memory.arc),
		"maxcpu": last.node.CPUs, "cpu": idleLoad, "iowait": 0, "loadavg": 0.2, "netin": 0, "netout": 0,
		"roottotal": rootSize, "rootused": average(rootUsed), "swaptotal": 0, "swapused": 0,
	}
}
