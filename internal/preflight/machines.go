package preflight

import (
	"context"
	"slices"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// CheckSet says whether a set can be extended. If not, it adds why. No set at all is fine.
func (c *Cluster) CheckSet(subject, set string) bool {
	_, err := c.Served.Blueprints.Resolve(fleet.Spec{Extends: set})
	if err == nil {
		return true
	}
	var known []string
	for _, workers := range c.Served.Blueprints.WorkerSets() {
		known = append(known, workers.ID)
	}
	c.Add(Problem, subject, "%v%s", err, Nearest(set, known))
	return false
}

// CheckClass says whether Omni has a class. If not, it adds that.
func (c *Cluster) CheckClass(subject, name string) bool {
	if _, exists := c.Served.Fleet().Class(name); exists {
		return true
	}
	var known []string
	for _, class := range slices.DeleteFunc(c.Served.Fleet().Classes(), func(class fleet.Class) bool { return class.Generated }) {
		known = append(known, class.Name)
	}
	c.Add(Problem, subject, "there is no class %q in Omni: see `omnictl get machineclasses`%s", name, Nearest(name, known))
	return false
}

// CheckMachine adds whether machines can be made from a spec. With resized, the class gives all but their size.
// A host that is merely full is no finding.
func (c *Cluster) CheckMachine(ctx context.Context, subject string, spec fleet.Spec, resized bool) {
	hasSet := c.CheckSet(subject, spec.Extends)
	spec, _ = c.Served.Blueprints.Resolve(spec)
	hasClass := spec.Class != "" && c.CheckClass(subject, spec.Class)
	if !hasSet || !hasClass {
		return
	}
	if class, _ := c.Served.Fleet().Class(spec.Class); resized && class.Resizable() != nil {
		c.Add(Problem, subject, "%v", class.Resizable())
		return
	}
	if _, err := c.Served.Blueprints.Template(spec, talosnode.Size{}); err != nil {
		c.Add(Problem, subject, "class %s gives no node: %v", spec.Class, err)
		return
	}
	if c.oracle == nil {
		c.Add(OK, subject, "Omni has class %s", spec.Class)
		return
	}
	reply, err := c.oracle.GetClass(ctx, &headroomv1.GetClassRequest{Class: spec.Class, Cluster: c.Served.Name()})
	switch fit := reply.GetFit(); {
	case codeOf(err) == client.CodeNotFound:
		c.Add(Problem, subject, "Omni has class %s, and the oracle does not know it: give the oracle the same `omni`", spec.Class)
	case err != nil:
		c.Add(NotChecked, subject, "whether class %s can be built: try again (%v)", spec.Class, err)
	case fit.GetLimitedBy() == "stale":
		c.Add(NotChecked, subject, "whether class %s can be built: run `headroom doctor` (%s)", spec.Class, fit.GetReason())
	case fit.GetLimitedBy() == "class":
		c.Add(Problem, subject, "class %s cannot be built: %s", spec.Class, fit.GetReason())
	case fit.GetTooLarge() && !resized:
		c.Add(Problem, subject, "class %s would not fit even on an empty host: make it smaller", spec.Class)
	default:
		c.Add(OK, subject, "class %s: %d more fit, limited by %s", spec.Class, fit.GetFits(), fit.GetLimitedBy())
	}
}
