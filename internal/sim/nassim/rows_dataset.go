package nassim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// hidden tells the datasets that TrueNAS leaves out of replies, though they take space.
func hidden(name string) bool {
	parts := strings.Split(name, "/")
	return len(parts) > 1 && slices.Contains([]string{".system", "ix-apps", "ix-applications", ".ix-virt"}, parts[1])
}

func property(parsed any, raw string, value any, source string) row {
	return row{"parsed": parsed, "rawvalue": raw, "value": value, "source": source, "source_info": nil}
}

func measured(size int64) row {
	return property(size, strconv.FormatInt(size, 10), humanize.IBytes(uint64(size)), "NONE")
}

// setting is a size that someone may have set. Unset, only its rawvalue is not null.
func setting(size int64) row {
	if size == 0 {
		return property(nil, "0", nil, "DEFAULT")
	}
	return property(size, strconv.FormatInt(size, 10), humanize.IBytes(uint64(size)), "LOCAL")
}

// datasetRow has the default properties, and its descendants nested.
func (n *NAS) datasetRow(d *dataset) row {
	user := row{}
	for _, ancestor := range slices.Backward(n.lineage(d)) {
		for key, value := range ancestor.properties {
			p := property(value, value, value, "LOCAL")
			if ancestor != d {
				p["source"], p["source_info"] = "INHERITED", ancestor.name
			}
			user[key] = p
		}
	}
	children := []row{}
	for _, child := range d.children {
		if !hidden(child.name) {
			children = append(children, n.datasetRow(child))
		}
	}
	used := d.used()
	r := row{
		"id": d.name, "name": d.name, "pool": n.poolOf(d.name).Name, "children": children, "user_properties": user,
		"used": measured(used), "available": measured(n.available(d)),
		"usedbydataset": measured(d.data), "usedbyrefreservation": measured(d.unusedReservation()),
		"usedbychildren": measured(used - d.data - d.unusedReservation()), "usedbysnapshots": measured(0),
		"reservation": setting(0), "refreservation": setting(d.refreservation),
		"compression": property("lz4", "lz4", "LZ4", "DEFAULT"), "readonly": property(false, "off", "OFF", "DEFAULT"),
		"copies": property(1, "1", "1", "DEFAULT"),
	}
	if d.isVolume() {
		r["type"], r["mountpoint"], r["volsize"], r["volblocksize"] = "VOLUME", nil, setting(d.volsize), setting(d.blockSize)
	} else {
		r["type"], r["mountpoint"], r["quota"], r["refquota"] = "FILESYSTEM", "/mnt/"+d.name, setting(d.quota), setting(d.refquota)
	}
	maps.Copy(r, n.encryptionFields(d))
	return r
}

func (n *NAS) encryptionFields(d *dataset) row {
	for _, ancestor := range n.lineage(d) {
		if ancestor.encrypted {
			locked := n.isLocked(d)
			return row{
				"encrypted": true, "encryption_root": ancestor.name, "key_loaded": !locked, "locked": locked,
				"encryption_algorithm": property("aes-256-gcm", "aes-256-gcm", "AES-256-GCM", "NONE"),
				"key_format":           property("passphrase", "passphrase", "PASSPHRASE", "NONE"),
			}
		}
	}
	return row{
		"encrypted": false, "encryption_root": nil, "key_loaded": false, "locked": false,
		"encryption_algorithm": property("off", "off", nil, "DEFAULT"), "key_format": property("none", "none", nil, "DEFAULT"),
	}
}

func (n *NAS) datasetTrees() []row {
	var roots []row
	for _, p := range n.pools {
		if p.Health != Offline {
			roots = append(roots, n.datasetRow(n.datasets[p.Name]))
		}
	}
	return roots
}

func enabled(option *bool) bool { return option == nil || *option }

// walkDatasets lists the rows that a query's filters get to see, cut down as its "extra" asks.
func (n *NAS) walkDatasets(roots []row, q query) []row {
	extra := q.options.Extra
	// Without retrieve_children 25.04 leaves the pool roots only to open datasets by name, and later releases only for a filter.
	descend := enabled(extra.Flat) && enabled(extra.Children) || q.namesDatasets() ||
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

// namesDatasets tells whether the only filter is a name or a list of names.
func (q query) namesDatasets() bool {
	if len(q.filters) != 1 {
		return false
	}
	parts, _ := q.filters[0].([]any)
	return len(parts) == 3 && (parts[0] == "id" || parts[0] == "name") && (parts[1] == "=" || parts[1] == "in")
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
