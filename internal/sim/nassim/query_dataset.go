package nassim

import (
	"cmp"
	"maps"
	"slices"
)

// queryDatasets is pool.dataset.query before its filters, and counts what the middleware would open for it.
// 25.04 opens by name where a filter gives names. Later releases walk everything for any filter.
func (n *NAS) queryDatasets(q query) []row {
	withChildren, used := enabled(q.options.Extra.Children), usage{}
	open := func(d *dataset, withDescendants bool) row {
		if !withDescendants {
			n.traffic.DatasetsOpened++
			return n.datasetAlone(d, used)
		}
		n.traffic.DatasetsOpened += n.opensToWalk(d)
		return n.datasetTree(d, used)
	}
	var rows []row
	if names, named := q.namedDatasets(); named && n.cfg.Release == Release2504 {
		for _, name := range names {
			if d := n.imported(name); d != nil && !n.hidden(name) {
				rows = append(rows, n.trimDataset(open(d, withChildren), q))
			}
		}
		return rows
	}
	walks := withChildren || len(q.filters) > 0 && n.cfg.Release != Release2504
	if walks {
		n.traffic.DatasetWalks++
	}
	for _, p := range n.pools {
		if root := n.imported(p.Name); root != nil {
			rows = append(rows, open(root, walks))
		}
	}
	return n.walkDatasets(rows, q)
}

// imported finds a dataset, unless its pool is offline.
func (n *NAS) imported(name string) *dataset {
	if d := n.datasets[name]; d != nil && n.poolOf(name).Health != Offline {
		return d
	}
	return nil
}

// opensToWalk counts d and its descendants. 25.04 opens the hidden ones too, and drops them afterwards.
func (n *NAS) opensToWalk(d *dataset) int {
	count := 1
	if n.cfg.Release == Release2504 || !n.hidden(d.name) {
		for _, child := range d.children {
			count += n.opensToWalk(child)
		}
	}
	return count
}

func enabled(option *bool) bool { return option == nil || *option }

// walkDatasets lists the rows that a query's filters get to see, cut down as its "extra" asks.
func (n *NAS) walkDatasets(roots []row, q query) []row {
	extra := q.options.Extra
	_, named := q.namedDatasets()
	// Without retrieve_children 25.04 leaves the pool roots only to open datasets by name, and later releases only for a filter.
	descend := enabled(extra.Flat) && enabled(extra.Children) || named ||
		len(q.filters) > 0 && n.cfg.Release != Release2504
	var rows []row
	for _, r := range roots {
		rows = append(rows, n.trimDataset(r, q))
		if descend {
			rows = append(rows, n.walkDatasets(asRows(r["children"]), q)...)
		}
	}
	return rows
}

// namedDatasets returns the names in a query whose only filter is a name or a list of names.
func (q query) namedDatasets() (names []string, ok bool) {
	if len(q.filters) != 1 {
		return nil, false
	}
	parts, _ := q.filters[0].([]any)
	if len(parts) != 3 || parts[0] != "id" && parts[0] != "name" {
		return nil, false
	}
	operands, _ := parts[2].([]any)
	if parts[1] == "=" {
		operands = parts[2:]
	}
	for _, operand := range operands {
		if name, isText := operand.(string); isText {
			names = append(names, name)
		}
	}
	return names, parts[1] == "=" || parts[1] == "in"
}

func (n *NAS) trimDataset(full row, q query) row {
	extra, r := q.options.Extra, maps.Clone(full)
	r["children"] = []row{}
	if enabled(extra.Children) {
		r["children"] = rowsOf(asRows(full["children"]), func(child row) row { return n.trimDataset(child, q) })
	}
	if !enabled(extra.UserProps) {
		delete(r, "user_properties")
	}
	if extra.Properties == nil {
		return r
	}
	asked := func(name string) bool { return slices.Contains(extra.Properties, name) }
	zfsNames := map[string]string{"encryption_algorithm": "encryption", "key_format": "keyformat", "deduplication": "dedup"}
	maps.DeleteFunc(r, func(key string, value any) bool {
		object, _ := value.(row)
		return object["rawvalue"] != nil && !asked(cmp.Or(zfsNames[key], key))
	})
	showLock := slices.ContainsFunc([]string{"encryption", "encryptionroot", "keyformat", "keylocation", "keystatus"}, asked)
	if n.cfg.Release == Release2504 {
		showLock = asked("encryption") && asked("keystatus")
	}
	if !showLock {
		for _, key := range []string{"encrypted", "encryption_root", "key_loaded", "locked"} {
			delete(r, key)
		}
	}
	return r
}
