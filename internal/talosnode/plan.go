// Package talosnode writes the Talos patches that a new worker needs, and predicts the Node that results.
// It has no I/O, clock or goroutine.
package talosnode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Order is all that decides what a new worker becomes, except its hardware.
type Order struct {
	// CreatedOn is the Talos version that the cluster was created on, and Runs the one that its new machines run.
	CreatedOn, Runs string
	// ClusterPatches reach the machine by themselves, and BasePatches are copied. Both are in the order in which they apply.
	ClusterPatches, BasePatches []Patch
	// Class names the source of KernelArgs in messages.
	Class      string
	KernelArgs []string
	// Labels and Taints win over the patches, and DefaultLabels give way to them.
	Labels, DefaultLabels map[string]string
	Taints                []corev1.Taint
}

// Plan is the patches for an Order, and the config that they give.
type Plan struct {
	// Copies are the base's patches, less what belongs to one machine. They apply before OwnPatch.
	Copies []Patch

	order    Order
	own      ownPatch
	result   config
	warnings []string
}

// NewPlan says why no machine should be made for the order, if there is a reason.
// With an error, the plan is good only for Template, which then has what could be read.
func NewPlan(order Order) (*Plan, error) {
	p := &Plan{order: order}
	refusal := p.inherit()
	p.own = ownPatch{inherited: p.result, flags: map[string]string{}}
	taintsErr := p.own.addTaints(order.Taints)
	warnings, labelsErr := p.own.addLabels(order.Labels, order.DefaultLabels)
	p.warnings = append(p.warnings, warnings...)
	result, resultErr := p.own.result()
	p.result = result
	if warning := result.whyUpdateIsRefused(); warning != "" {
		p.warnings = append(p.warnings, warning)
	}
	return p, cmp.Or(refusal, taintsErr, labelsErr, resultErr)
}

// inherit sets Copies, and result to the config beneath Headroom's own patch.
func (p *Plan) inherit() error {
	p.result = generatedConfig(0, 0)
	if p.order.CreatedOn == "" || p.order.Runs == "" {
		return errors.New("the form of the cluster's config is not known, since Omni has not shown its Talos version: " +
			"see `omnictl get clusterconfigversions`")
	}
	createdOn, createdErr := minorVersion(p.order.CreatedOn)
	runs, runsErr := minorVersion(p.order.Runs)
	if err := cmp.Or(createdErr, runsErr); err != nil {
		return fmt.Errorf("the form of the cluster's config is not known, since %w: see `omnictl get clusterconfigversions`", err)
	}
	if runs > newestTalos {
		p.warnings = append(p.warnings, fmt.Sprintf(
			"the cluster runs Talos 1.%d, and its Nodes are predicted by the rules of 1.%d: upgrade Headroom", runs, newestTalos))
	}
	cluster, clusterErr := parseAll(p.order.ClusterPatches)
	base, baseErr := parseAll(p.order.BasePatches)
	if err := cmp.Or(clusterErr, baseErr); err != nil {
		return err
	}
	beneath := generatedConfig(createdOn, runs).with(cluster...)
	p.warnings = append(p.warnings, leaveOutIdentities(beneath, base)...)
	p.result = beneath.with(base...)
	return cmp.Or(
		p.copy(base),
		p.result.checkForm(),
		p.result.checkRegistration(),
		p.result.checkShareable(),
		p.order.checkKernelArgs(),
	)
}

// copy keeps the text of a patch that was not edited, and skips one of which nothing is left.
func (p *Plan) copy(base []*parsedPatch) (err error) {
	for _, patch := range base {
		if patch.edited {
			if patch.Data, err = encode(patch.documents); err != nil {
				return fmt.Errorf("config patch %s cannot be copied: %w", patch.ID, err)
			}
		}
		if len(patch.documents) > 0 {
			p.Copies = append(p.Copies, patch.Patch)
		}
	}
	return nil
}

func (o Order) checkKernelArgs() error {
	if slices.ContainsFunc(o.KernelArgs, fixesIdentity) {
		return fmt.Errorf("class %s gives every machine the same address or hostname by a kernel argument: "+
			"remove its ip or talos.hostname", o.Class)
	}
	return nil
}

// OwnPatch is the patch that gives one machine its providerID, labels and taints. It must apply last.
func (p *Plan) OwnPatch(providerID string) (string, error) { return p.own.text(providerID) }

// Template predicts the Node. An error says why a machine with this hardware would not become one.
func (p *Plan) Template(hardware Hardware) (Template, error) {
	t := Template{Labels: p.result.labels(), Taints: p.result.taints(), Warnings: slices.Clone(p.warnings)}
	err := t.setResources(p.result, hardware, p.order.KernelArgs)
	return t, err
}
