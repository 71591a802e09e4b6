package talosnode

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/blang/semver/v4"
)

// The kinds of Talos's documents that this package looks into.
const (
	// kindLegacy is the document with machine and cluster, which has no kind.
	kindLegacy   = "v1alpha1"
	kindKubelet  = "KubeletConfig"
	kindNode     = "KubeNodeConfig"
	kindSysctl   = "SysctlConfig"
	kindSysfs    = "SysfsConfig"
	kindVolume   = "VolumeConfig"
	kindHostname = "HostnameConfig"
)

// Minor versions of Talos.
const (
	// talos113 drops a kubelet argument that is empty.
	talos113 = 13
	// talos114 has documents for the kubelet and the Node, registers the Node's taints, and can give the kubelet a volume.
	talos114 = 14
	// newestTalos is the last whose rules are in this package.
	newestTalos = talos114
)

// config is a worker's Talos config, merged. It is never changed.
type config struct {
	// runs is the minor version of the Talos that reads it.
	runs      int
	documents map[documentID]*tree
}

type documentID struct{ kind, name string }

func minorVersion(version string) (int, error) {
	parsed, err := semver.ParseTolerant(version)
	if err != nil || parsed.Major != 1 {
		return 0, fmt.Errorf("%.40q is no version of Talos 1", version)
	}
	return int(parsed.Minor), nil
}

// generatedConfig has the places in which Omni puts a worker's kubelet, before any patch.
// They depend on the version that the cluster was created on, and an upgrade does not move them.
func generatedConfig(createdOn, runs int) config {
	empty := &tree{fields: map[string]*tree{}}
	if createdOn >= talos114 {
		return config{runs, map[documentID]*tree{{kind: kindKubelet}: empty, {kind: kindNode}: empty}}
	}
	machine := &tree{fields: map[string]*tree{"kubelet": empty}}
	return config{runs, map[documentID]*tree{{kind: kindLegacy}: {fields: map[string]*tree{"machine": machine}}}}
}

// with returns the config that results from the patches.
func (c config) with(patches ...*parsedPatch) config {
	documents := maps.Clone(c.documents)
	for _, patch := range patches {
		for _, document := range patch.documents {
			id := documentID{kindOf(document), document.field("name").text()}
			if document.isDelete() {
				delete(documents, id)
			} else {
				documents[id] = merged(keptInMerge(documents[id]), document, "")
			}
		}
	}
	return config{c.runs, documents}
}

// keptInMerge returns what a document keeps when a later patch is merged into it.
// Talos takes a volume's diskSelector and minSize from the later patch, even if that has none.
func keptInMerge(document *tree) *tree {
	if kindOf(document) != kindVolume {
		return document
	}
	provisioning := document.field("provisioning")
	if provisioning == nil {
		return document
	}
	kept := &tree{origin: provisioning.origin, fields: map[string]*tree{}}
	maps.Copy(kept.fields, provisioning.fields)
	delete(kept.fields, "diskSelector")
	delete(kept.fields, "minSize")
	return document.replaced("provisioning", kept)
}

// document returns the document of a kind that has no names, or nil.
func (c config) document(kind string) *tree { return c.documents[documentID{kind: kind}] }

// documentsOf returns all documents of a kind, sorted by name.
func (c config) documentsOf(kind string) []*tree {
	byName := map[string]*tree{}
	for id, document := range c.documents {
		if id.kind == kind {
			byName[id.name] = document
		}
	}
	var documents []*tree
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		documents = append(documents, byName[name])
	}
	return documents
}

func (c config) machine() *tree { return c.document(kindLegacy).field("machine") }

// documentOrLegacy reads a setting from a document of Talos 1.14 if the config has that document.
// Otherwise it reads the setting's older place, under machine.
func (c config) documentOrLegacy(kind, key, legacyPath string) *tree {
	if document := c.document(kind); document != nil {
		return document.field(key)
	}
	return c.machine().at(legacyPath)
}

func (c config) kubeletArgs() *tree {
	return c.documentOrLegacy(kindKubelet, "extraArgs", "kubelet.extraArgs")
}
func (c config) kubeletConfig() *tree {
	return c.documentOrLegacy(kindKubelet, "config", "kubelet.extraConfig")
}
func (c config) nodeLabels() *tree { return c.documentOrLegacy(kindNode, "labels", "nodeLabels") }
func (c config) nodeTaints() *tree { return c.documentOrLegacy(kindNode, "taints", "nodeTaints") }

// checkForm refuses a config that mixes the documents of Talos 1.14 with the fields that they replace, as Talos does.
func (c config) checkForm() error {
	for _, kind := range []string{kindKubelet, kindNode, kindSysctl, kindSysfs} {
		if document := c.document(kind); document != nil && c.runs < talos114 {
			return fmt.Errorf("config patch %s has a %s, which Talos 1.%d does not know: upgrade the cluster, or use the fields under machine",
				document.origin, kind, c.runs)
		}
	}
	for _, replaced := range []struct{ kind, path string }{
		{kindKubelet, "kubelet"},
		{kindNode, "nodeLabels"}, {kindNode, "nodeTaints"}, {kindNode, "nodeAnnotations"},
		{kindNode, "kubelet.nodeIP"}, {kindNode, "kubelet.registerWithFQDN"}, {kindNode, "kubelet.skipNodeRegistration"},
	} {
		document, field := c.document(replaced.kind), c.machine().at(replaced.path)
		isEmptyMap := replaced.kind == kindNode && field.text() == "" && len(field.keys()) == 0
		if document == nil || field == nil || isEmptyMap {
			continue
		}
		return fmt.Errorf("config patch %s leaves the config with both machine.%s and a %s, which Talos refuses: keep to one of the two",
			cmp.Or(field.origin, document.origin), replaced.path, replaced.kind)
	}
	return nil
}
