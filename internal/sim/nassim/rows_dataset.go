package nassim

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// hidden tells the datasets that TrueNAS leaves out of replies, though they take space. It looks anywhere in the name.
func (n *NAS) hidden(name string) bool {
	if n.cfg.Release == Release2504 && strings.HasSuffix(name, "/ix-applications") {
		return false
	}
	return hidden(name)
}

func hidden(name string) bool {
	internal := []string{"/.system", "/ix-apps", "/ix-applications", "/.ix-virt"}
	return slices.ContainsFunc(internal, func(part string) bool { return strings.Contains(name, part) })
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
func (n *NAS) datasetRow(d *dataset) row { return n.datasetTree(d, usage{}) }

func (n *NAS) datasetTree(d *dataset, used usage) row {
	children := []row{}
	for _, child := range d.children {
		if !n.hidden(child.name) {
			children = append(children, n.datasetTree(child, used))
		}
	}
	r := n.datasetAlone(d, used)
	r["children"] = children
	return r
}

func (n *NAS) datasetAlone(d *dataset, usage usage) row {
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
	used := usage.of(d)
	readOnly := property(false, "off", "OFF", "DEFAULT")
	if n.isReadOnly(d) {
		readOnly = property(true, "on", "ON", "LOCAL")
	}
	r := row{
		"id": d.name, "name": d.name, "pool": n.poolOf(d.name).Name, "children": []row{}, "user_properties": user,
		"used": measured(used), "available": measured(n.available(d, usage)),
		"usedbydataset": measured(d.data), "usedbyrefreservation": measured(d.unusedReservation()),
		"usedbychildren": measured(used - d.data - d.unusedReservation()), "usedbysnapshots": measured(0),
		"reservation": setting(0), "refreservation": setting(d.refreservation),
		"compression": property("lz4", "lz4", "LZ4", "DEFAULT"), "readonly": readOnly,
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
