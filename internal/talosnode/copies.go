package talosnode

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// patchesWith names the patches that put the identity into the config.
func (id identity) patchesWith(c config) (patchIDs []string) {
	for _, p := range id.places {
		for _, document := range c.documentsOf(p.kind) {
			for _, value := range document.all(p.path) {
				if id.fixed(value.text()) && !slices.Contains(patchIDs, value.origin) {
					patchIDs = append(patchIDs, value.origin)
				}
			}
		}
	}
	return patchIDs
}

// leaveOutIdentities removes from the base's patches what belongs to one machine, such as a fixed address.
// The patches apply on top of cluster. It returns a warning for each thing that it removed.
func leaveOutIdentities(cluster config, base []*parsedPatch) (warnings []string) {
	whole := cluster.with(base...)
	var found []identity
	for _, id := range identities {
		outcome := "that is left out of the copies"
		if id.alsoRemove != nil {
			outcome = id.alsoRemove.outcome
		}
		for _, patchID := range id.patchesWith(whole) {
			if slices.ContainsFunc(base, func(patch *parsedPatch) bool { return patch.ID == patchID }) {
				found = append(found, id)
				warnings = append(warnings, fmt.Sprintf("config patch %s gives a machine %s, so %s", patchID, id.what, outcome))
			}
		}
	}
	// An earlier patch may hold a value that the later one replaced, so every patch is edited.
	for _, id := range found {
		for _, patch := range base {
			id.removeFrom(patch)
		}
	}
	return warnings
}

func (id identity) removeFrom(patch *parsedPatch) {
	places, shouldRemove := id.places, id.fixed
	if id.alsoRemove != nil {
		places, shouldRemove = id.alsoRemove.places, func(string) bool { return true }
	}
	for _, p := range places {
		patch.remove(p, shouldRemove)
	}
}

// remove takes out what is in a place. Of a list, it takes only the items for which shouldRemove is true.
func (p *parsedPatch) remove(from place, shouldRemove func(text string) bool) {
	p.documents = slices.DeleteFunc(p.documents, func(document *tree) bool {
		if kindOf(document) != from.kind {
			return false
		}
		edited := from.path == "" || removeAt(document, from.path, shouldRemove)
		p.edited = p.edited || edited
		return from.path == ""
	})
}

func removeAt(parent *tree, path string, shouldRemove func(text string) bool) (removed bool) {
	key, rest, isNested := strings.Cut(path, ".")
	value := parent.field(key)
	switch {
	case value == nil:
		return false
	case isNested:
		return removeAt(value, rest, shouldRemove)
	}
	kept := slices.DeleteFunc(slices.Clone(value.items), func(item *tree) bool { return shouldRemove(item.text()) })
	if len(kept) == 0 {
		delete(parent.fields, key)
		return true
	}
	parent.fields[key] = &tree{origin: value.origin, items: kept}
	return len(kept) < len(value.items)
}

// checkShareable refuses an identity that is left after the copies were edited. It is in a patch for the
// whole cluster, which Omni gives to every machine.
func (c config) checkShareable() error {
	c = c.withoutPrivateLinks()
	for _, id := range identities {
		if patchIDs := id.patchesWith(c); len(patchIDs) > 0 && !id.harmlessForAll {
			return fmt.Errorf("config patch %s gives every machine of the cluster %s: move that to a patch of the one machine",
				patchIDs[0], id.what)
		}
	}
	return nil
}

// withoutPrivateLinks drops the links on which no two machines can clash: lo, dummies, and those of one MAC address.
func (c config) withoutPrivateLinks() config {
	documents := maps.Clone(c.documents)
	maps.DeleteFunc(documents, func(id documentID, _ *tree) bool { return id.kind == "DummyLinkConfig" || id.name == "lo" })
	links := slices.DeleteFunc(slices.Clone(c.machine().all("network.interfaces")), func(link *tree) bool {
		mac := link.at("deviceSelector.hardwareAddr").text() + link.at("deviceSelector.permanentAddr").text()
		isOneMachines := mac != "" && !strings.Contains(mac, "*")
		return link.field("interface").text() == "lo" || link.field("dummy").is(true) || isOneMachines
	})
	legacy := documentID{kind: kindLegacy}
	documents[legacy] = documents[legacy].replaced("machine.network.interfaces", &tree{items: append([]*tree{}, links...)})
	return config{c.runs, documents}
}
