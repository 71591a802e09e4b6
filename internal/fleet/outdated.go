package fleet

import (
	"fmt"
	"slices"
)

// Cause is one word for what has made a machine outdated.
type Cause string

// The causes, as the metrics name them.
const (
	ClassChanged      Cause = "class"
	PatchesChanged    Cause = "patches"
	ExtensionsChanged Cause = "extensions"
	// SettingsChanged is for what only an adapter knows, such as a group's labels.
	SettingsChanged Cause = "settings"
)

// Difference is how a machine differs from one that would be made now. The zero value says that it does not.
type Difference struct {
	Cause Cause
	// Why is in words that can follow "because".
	Why string
	// Unknown says that the two cannot be compared now.
	Unknown bool
}

// IsOutdated says that the machine is known to differ.
func (d Difference) IsOutdated() bool { return d.Cause != "" }

// Comparer compares machines with new ones, for one round. It works out each new one only once. It is not safe for concurrent use.
type Comparer struct {
	origins Origins
	wanted  map[classAndBase]Build
}

type classAndBase struct{ class, base string }

// NewComparer returns a comparer that has worked out nothing yet.
func (o Origins) NewComparer() Comparer { return Comparer{o, map[classAndBase]Build{}} }

// buildOf has no revision while the class or the base cannot be read.
func (c Comparer) buildOf(spec Spec) Build {
	key := classAndBase{spec.Class, spec.Extends}
	if wanted, known := c.wanted[key]; known {
		return wanted
	}
	o := c.origins
	wanted := o.BuildOf(spec)
	base, hasBase := o.fleet.mirror.sets.Get(spec.Extends)
	// The patches of a set that is being deleted go first.
	lacksBase := spec.Extends != "" && (!hasBase || base.tearingDown)
	unreadable := slices.ContainsFunc(o.layers.setPatches(spec.Extends), func(p patch) bool { return p.err != nil })
	if lacksBase || unreadable || o.fleet.Current() != nil {
		wanted = Build{}
	}
	c.wanted[key] = wanted
	return wanted
}

// Compare tells how a machine of the given build differs from a new one of the spec. The spec must name its class.
func (c Comparer) Compare(m Machine, built Build, spec Spec) Difference {
	switch wanted := c.buildOf(spec); {
	case wanted.Revision == "":
		return Difference{Unknown: true}
	case built.Class != wanted.Class:
		return Difference{Cause: ClassChanged, Why: fmt.Sprintf("its class is %s, and new machines get %s", built.Class, wanted.Class)}
	case built.Revision != wanted.Revision:
		return Difference{Cause: ClassChanged, Why: fmt.Sprintf("class %s has changed", wanted.Class)}
	case built.Copies == wanted.Copies:
		return Difference{}
	case spec.Extends == "":
		return Difference{Cause: PatchesChanged, Why: "it extends a set, and new machines extend none"}
	case !c.origins.layers.haveSameExtensions(m.Name, spec.Extends):
		return Difference{Cause: ExtensionsChanged, Why: fmt.Sprintf("the extensions of set %s have changed", spec.Extends)}
	}
	return Difference{Cause: PatchesChanged, Why: fmt.Sprintf("the patches of set %s have changed", spec.Extends)}
}

func (l layers) haveSameExtensions(one, other string) bool {
	ofOne, oneListed := l.setExtensions(one)
	ofOther, otherListed := l.setExtensions(other)
	return oneListed == otherListed && slices.Equal(ofOne, ofOther)
}
