package talossim

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// object is a YAML mapping. Its values are objects, lists of values, strings or nil.
type object map[string]any

// config holds documents by kind, or by kind/name.
type config map[string]object

// legacy is the kind that Talos gives the document with machine and cluster.
const legacy = "v1alpha1"

// generate follows config/generate, as far as the Node is concerned.
func generate(contract int) config {
	const image = "ghcr.io/siderolabs/kubelet:v1.34.1"
	machine := object{}
	generated := config{legacy: {"machine": machine}}
	if contract < 12 {
		machine["features"] = object{"stableHostname": "true"}
	} else {
		generated["HostnameConfig"] = object{"auto": "stable"}
	}
	if contract < 13 {
		machine["network"] = object{}
	}
	if contract >= 14 {
		generated["KubeletConfig"] = object{"image": image}
		generated["KubeNodeConfig"] = object{}
		generated["UnattendedInstallConfig"] = object{}
		return generated
	}
	machine["kubelet"] = object{"image": image}
	machine["install"] = object{"grubUseUKICmdline": fmt.Sprint(contract >= 12)}
	return generated
}

func (o object) get(path ...string) any {
	var value any = o
	for _, key := range path {
		parent, _ := value.(object)
		value = parent[key]
	}
	return value
}

func (o object) object(path ...string) object {
	value, _ := o.get(path...).(object)
	return value
}

func (o object) list(path ...string) []any {
	value, _ := o.get(path...).([]any)
	return value
}

func (o object) text(path ...string) string {
	value, _ := o.get(path...).(string)
	return value
}

// texts reads a string or a list of strings.
func (o object) texts(path ...string) (texts []string) {
	for _, item := range append([]any{o.get(path...)}, o.list(path...)...) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func (o object) objects(path ...string) (objects []object) {
	for _, item := range o.list(path...) {
		if child, ok := item.(object); ok {
			objects = append(objects, child)
		}
	}
	return objects
}

// strings is nil if the mapping is absent.
func (o object) strings(path ...string) map[string]string {
	from := o.object(path...)
	if from == nil {
		return nil
	}
	pairs := map[string]string{}
	for key := range from {
		pairs[key] = from.text(key)
	}
	return pairs
}

func plain(node *yaml.Node) any {
	switch {
	case node.Kind == yaml.AliasNode:
		return plain(node.Alias)
	case node.Kind == yaml.MappingNode:
		fields := object{}
		for pair := range slices.Chunk(node.Content, 2) {
			fields[pair[0].Value] = plain(pair[1])
		}
		merged, _ := fields["<<"].(object)
		delete(fields, "<<")
		all := object{}
		maps.Copy(all, merged)
		maps.Copy(all, fields)
		return all
	case node.Kind == yaml.SequenceNode:
		items := []any{}
		for _, item := range node.Content {
			items = append(items, plain(item))
		}
		return items
	case node.Tag == "!!null":
		return nil
	}
	return node.Value
}

// apply follows configpatcher.StrategicMerge: each document first deletes, and then merges.
func (c config) apply(patch string) error {
	for decoder := yaml.NewDecoder(strings.NewReader(patch)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("decode error: %w", err)
		}
		switch document := plain(root.Content[0]).(type) {
		case nil:
		case object:
			if err := c.applyDocument(document); err != nil {
				return err
			}
		default:
			return fmt.Errorf("expected a YAML document at line %d", root.Line)
		}
	}
}

func (c config) applyDocument(document object) error {
	id := document.text("kind")
	if id == "" {
		id = legacy
	} else if document["apiVersion"] == nil {
		return errors.New("missing apiVersion")
	}
	if name := document.text("name"); name != "" {
		id += "/" + name
	}
	if isDelete(document) {
		delete(c, id)
		return nil
	}
	for _, d := range takeDeletions(document, nil) {
		if c[id] != nil && !d.applyTo(c[id]) {
			return fmt.Errorf("patch delete: path '%s' in document '%s': lookup failed", strings.Join(d.path, "."), id)
		}
	}
	if c[id] == nil {
		c[id] = object{}
	}
	// The Merge methods of cel.Expression and ByteSize take the later value, even if it is unset.
	delete(c[id].object("provisioning"), "diskSelector")
	delete(c[id].object("provisioning"), "minSize")
	mergeInto(c[id], document, "")
	return nil
}

func isDelete(value any) bool {
	fields, _ := value.(object)
	return fields["$patch"] == "delete"
}

// deletion removes what is at path. With match, it removes one item of the list there.
type deletion struct {
	path  []string
	match object
}

// takeDeletions removes each `$patch: delete` from the patch, with the parents that this leaves empty.
func takeDeletions(patch object, path []string) (deletions []deletion) {
	for key, value := range patch {
		here := append(slices.Clone(path), key)
		before, emptied := len(deletions), false
		switch value := value.(type) {
		case object:
			if isDelete(value) {
				deletions, emptied = append(deletions, deletion{path: here}), true
				break
			}
			deletions = append(deletions, takeDeletions(value, here)...)
			emptied = len(value) == 0
		case []any:
			for _, item := range patch.objects(key) {
				if isDelete(item) {
					deletions = append(deletions, deletion{here, item})
				}
			}
			patch[key] = slices.DeleteFunc(value, isDelete)
			emptied = len(patch.list(key)) == 0
		}
		if emptied && len(deletions) > before {
			delete(patch, key)
		}
	}
	return deletions
}

// goMaps are the fields that are maps in Talos's types. Deleting a key that a map lacks fails,
// while deleting an unset field of a struct does not.
var goMaps = []string{"nodeLabels", "nodeTaints", "labels", "taints", "sysctls", "sysfs", "params", "extraArgs", "extraConfig", "config"}

func inGoMap(path []string) bool {
	return slices.ContainsFunc(path, func(key string) bool { return slices.Contains(goMaps, key) })
}

func (d deletion) applyTo(document object) (found bool) {
	parents, key := d.path[:len(d.path)-1], d.path[len(d.path)-1]
	parent := document.object(parents...)
	if d.match == nil {
		_, found = parent[key]
		delete(parent, key)
		return found || !inGoMap(parents)
	}
	index := slices.IndexFunc(parent.objects(key), func(item object) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(d.match)), func(field string) bool {
			return field != "$patch" && item.text(field) == d.match.text(field)
		})
	})
	// Talos searches only lists of structs.
	if index < 0 || inGoMap(parents) {
		return false
	}
	parent[key] = slices.Delete(parent.list(key), index, index+1)
	return true
}

// mergeInto follows config/merge: mappings merge, lists grow, and an empty string replaces nothing.
func mergeInto(left, right object, field string) {
	for key, value := range right {
		_, exists := left[key]
		switch value := value.(type) {
		case object:
			if left.object(key) == nil {
				left[key] = object{}
			}
			mergeInto(left.object(key), value, key)
		case []any:
			if field == "extraArgs" {
				delete(left, key)
			}
			left[key] = append(left.list(key), value...)
		default:
			text, _ := value.(string)
			// maxSize keeps bytes and a percentage side by side, and the bytes are what is written out.
			shadowed := key == "maxSize" && strings.HasSuffix(text, "%") && exists && !strings.HasSuffix(left.text(key), "%")
			if field == "extraArgs" || !exists || text != "" && !shadowed {
				left[key] = value
			}
		}
	}
}
