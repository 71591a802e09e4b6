package nassim

import (
	"slices"
	"strconv"
	"strings"
)

// ZFSResourceRead opens zfs.resource.query.
const ZFSResourceRead Role = "ZFS_RESOURCE_READ"

type resourceQuery struct {
	Paths      []string `json:"paths"`
	Properties []string `json:"properties"`
	Children   bool     `json:"get_children"`
}

// queryResources is zfs.resource.query, which 25.10 brought. It opens only the paths that it is given, hidden ones too.
func (n *NAS) queryResources(_ *session, p params) (any, error) {
	const field = "zfs.resource.query"
	var q resourceQuery
	if err := p.decode(&q); err != nil {
		return nil, err
	}
	if unique := slices.Compact(slices.Sorted(slices.Values(q.Paths))); len(unique) < len(q.Paths) {
		return nil, invalid("data.paths", "List items must be unique")
	}
	showHidden := slices.ContainsFunc(q.Paths, n.hidden)
	if len(q.Paths) == 0 {
		for _, pool := range n.pools {
			if n.imported(pool.Name) != nil {
				q.Paths = append(q.Paths, pool.Name)
			}
		}
		if q.Children {
			n.traffic.DatasetWalks++
		}
	}

	rows, used := []row{}, usage{}
	var open func(*dataset)
	open = func(d *dataset) {
		n.traffic.DatasetsOpened++
		if n.hidden(d.name) && !showHidden {
			return
		}
		rows = append(rows, n.resourceRow(d, q.Properties, used))
		if q.Children {
			for _, child := range d.children {
				open(child)
			}
		}
	}
	for _, name := range q.Paths {
		switch d := n.imported(name); {
		case strings.Contains(name, "@"):
			return nil, invalid(field, "Querying snapshot information is unsupported at this time.")
		case !datasetNamePattern.MatchString(name):
			return nil, refuse(EINVAL, "cannot open '%s': invalid dataset name", name)
		case d != nil:
			open(d)
		case n.cfg.Release != Release26: // 26 skips what it does not find
			return nil, &Error{Errno: ENOENT, Field: field, Reason: "'" + name + "': not found"}
		}
	}
	return rows, nil
}

// resourceRow has those of the asked properties that apply to the dataset's type.
func (n *NAS) resourceRow(d *dataset, asked []string, used usage) row {
	full := n.datasetAlone(d, used)
	full["encryption"], full["keyformat"] = full["encryption_algorithm"], full["key_format"]
	keyStatus := "none"
	switch {
	case full["locked"] == true:
		keyStatus = "unavailable"
	case full["encrypted"] == true:
		keyStatus = "available"
	}
	full["keystatus"] = row{"rawvalue": keyStatus}

	properties := row{}
	for _, name := range asked {
		object, _ := full[name].(row)
		raw, applies := object["rawvalue"].(string)
		if !applies {
			continue
		}
		shown := row{"raw": raw, "value": raw, "source": nil}
		if number, err := strconv.ParseInt(raw, 10, 64); err == nil {
			shown["value"] = number
		}
		properties[name] = shown
	}
	return row{
		"name": d.name, "pool": full["pool"], "type": full["type"], "createtxg": 1, "guid": 1,
		"properties": properties, "user_properties": nil, "children": []row{},
	}
}
