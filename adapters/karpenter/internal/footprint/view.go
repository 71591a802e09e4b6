// Package footprint knows what the adapter for all clusters has in Omni, and which clusters ask to be served.
package footprint

import (
	"maps"
	"slices"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// Owner is the name that headroom-karpenter puts on what it makes, however it is run.
const Owner = "karpenter"

// Cluster is what Omni says of one cluster.
type Cluster struct {
	Name string
	// Created tells it from an earlier cluster of the same name.
	Created time.Time
	// Wanted says that it has opted in.
	Wanted bool
	// Mistake says why its annotation is not understood.
	Mistake string

	// Marked says that it has been served, and may still have something of ours.
	Marked bool
	// DefaultsSettled says that it has had a NodePool, so none is made for it.
	DefaultsSettled bool
	// Left counts its sets, patches, extension lists and classes that headroom-karpenter made.
	Left int
	// Foreign is the newest machine that another adapter has made for it, if there is any.
	Foreign Machine
}

// Machine is a set that an adapter made.
type Machine struct {
	Set     string
	Created time.Time
}

// View mirrors Omni while a watch fills its tables. In a gap it keeps what it last saw.
type View struct {
	clusters                           *omniconn.Table[cluster]
	sets, patches, extensions, classes *omniconn.Table[entry]
}

type cluster struct {
	Cluster
	tearingDown bool
}

// entry is a resource that may be ours.
type entry struct {
	id, owner, cluster string
	// class is the one that a set uses.
	class                        string
	created                      time.Time
	tearingDown, defaultsSettled bool
}

// NewView returns an empty view.
func NewView() *View {
	return &View{
		clusters: omniconn.NewTable(toCluster),
		sets: omniconn.NewTable(func(r *omni.MachineSet) entry {
			set := toEntry(r)
			set.class = omni.GetMachineAllocation(r).GetName()
			return set
		}),
		patches:    omniconn.NewTable(toEntry[*omni.ConfigPatch]),
		extensions: omniconn.NewTable(toEntry[*omni.ExtensionsConfiguration]),
		classes: omniconn.NewTable(func(r *omni.MachineClass) entry {
			class := toEntry(r)
			class.cluster, _ = r.Metadata().Labels().Get(fleet.LabelClassOf)
			return class
		}),
	}
}

// Tables are what a watch must fill.
func (v *View) Tables() []omniconn.AnyTable {
	return []omniconn.AnyTable{v.clusters, v.sets, v.patches, v.extensions, v.classes}
}

func toCluster(r *omni.Cluster) cluster {
	md := r.Metadata()
	c := cluster{Cluster{Name: md.ID(), Created: md.Created()}, md.Phase() == resource.PhaseTearingDown}
	var err error
	if c.Wanted, err = omniconn.Autoscales(r); err != nil {
		c.Mistake = err.Error()
	}
	return c
}

func toEntry[R resource.Resource](r R) entry {
	md := r.Metadata()
	e := entry{id: md.ID(), created: md.Created(), tearingDown: md.Phase() == resource.PhaseTearingDown}
	e.owner, _ = md.Labels().Get(omniconn.LabelOwner)
	e.cluster, _ = md.Labels().Get(omni.LabelCluster)
	_, e.defaultsSettled = md.Annotations().Get(annotationDefaultsSettled)
	return e
}

// Clusters lists by name the clusters that are not being deleted.
func (v *View) Clusters() []Cluster {
	left, foreign := map[string]int{}, map[string]Machine{}
	// Omni's UI can wipe the labels of a set, but leaves those of its patches.
	for _, e := range slices.Concat(v.sets.List(), v.patches.List(), v.extensions.List(), v.classes.List()) {
		if e.owner == Owner {
			left[e.cluster]++
		}
	}
	for _, set := range v.sets.List() {
		if set.owner != "" && set.owner != Owner && !set.tearingDown && !set.created.Before(foreign[set.cluster].Created) {
			foreign[set.cluster] = Machine{set.id, set.created}
		}
	}
	var clusters []Cluster
	for _, c := range v.clusters.List() {
		if c.tearingDown {
			continue
		}
		if mark, found := v.patches.Get(markID(c.Name)); found && !mark.tearingDown {
			c.Marked, c.DefaultsSettled = true, mark.defaultsSettled
		}
		c.Left, c.Foreign = left[c.Name], foreign[c.Name]
		clusters = append(clusters, c.Cluster)
	}
	return clusters
}

// AbandonedClasses lists the unused classes that were generated for clusters which no longer exist.
// Omni deletes all else of ours along with its cluster.
func (v *View) AbandonedClasses() []string {
	classes := v.classes.Map()
	maps.DeleteFunc(classes, func(_ string, class entry) bool {
		_, hasCluster := v.clusters.Get(class.cluster)
		return class.owner != Owner || class.cluster == "" || hasCluster
	})
	for _, set := range v.sets.List() {
		delete(classes, set.class)
	}
	return slices.Sorted(maps.Keys(classes))
}
