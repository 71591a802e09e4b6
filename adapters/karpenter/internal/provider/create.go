package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/internal/fleet"
)

// Annotations on a machine's set.
const (
	// annotationLaunch holds a launch as JSON, so that a repeated Create gives the first answer.
	annotationLaunch = v1alpha1.Group + "/launch"
	// annotationClaim holds the name of the NodeClaim, which outlasts a restore that changes its UID.
	annotationClaim = v1alpha1.Group + "/nodeclaim"
)

// cooldownAfterError is how long a type is not offered after Create failed for another reason than room.
const cooldownAfterError = 30 * time.Second

// launch is what a machine was made from.
type launch struct {
	Type    v1alpha1.InstanceType `json:"type"`
	Extends string                `json:"extends,omitempty"`
	// Labels are the well-known labels of its NodeClaim. The first release recorded none, and used the type's.
	Labels map[string]string `json:"labels,omitempty"`
}

func launchOf(machine fleet.Machine) (l launch, err error) {
	if err = json.Unmarshal([]byte(machine.Annotations[annotationLaunch]), &l); err != nil {
		err = fmt.Errorf("the annotation %s of set %s is damaged: delete its NodeClaim (%w)", annotationLaunch, machine.Name, err)
	}
	return l, err
}

// Create takes the cheapest type that it can reserve, and returns as soon as Omni has the order.
func (p *Provider) Create(ctx context.Context, claim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	if err := p.cluster.Fleet().EverRead(); err != nil {
		return nil, cloudprovider.NewCreateError(err, "OmniUnreachable", err.Error())
	}
	name := p.setOf(claim)
	if machine, ok := p.cluster.Machines.Get(name); ok {
		l, err := launchOf(machine)
		if err != nil || machine.Removing {
			return nil, cloudprovider.NewInsufficientCapacityError(cmp.Or(err, errors.New("its machine is being removed")))
		}
		return p.launched(name, l), nil
	}
	nodeClass, err := p.nodeClass(ctx, claim.Spec.NodeClassRef)
	if apierrors.IsNotFound(err) {
		return nil, cloudprovider.NewNodeClassNotReadyError(err)
	} else if err != nil {
		return nil, err
	}
	if ready := nodeClass.StatusConditions().Get(status.ConditionReady); !ready.IsTrue() {
		return nil, cloudprovider.NewNodeClassNotReadyError(errors.New(ready.Message))
	}

	var refusals []error
	offers := p.offers(nodeClass, claim.Labels)
	types, err := p.candidates(ctx, offers, nodeClass, claim)
	if err != nil {
		return nil, err
	}
	for _, t := range types {
		l := launch{Type: t, Extends: nodeClass.Spec.Extends, Labels: offers.Labels(t)}
		if room := p.room(ctx, nodeClass, t); room.Fits == 0 {
			refusals = append(refusals, fmt.Errorf("%s does not fit: %s", t.Name, room.Reason))
			continue
		}
		err := p.launch(ctx, offers, claim, name, l)
		switch code := codeOf(err); {
		case err == nil:
			return p.launched(name, l), nil
		case code == client.CodeNoRoom, code == client.CodeStale:
			refusals = append(refusals, fmt.Errorf("%s: %w", t.Name, err))
		case code == client.CodeGone, code == client.CodeKeyReused, errors.Is(err, fleet.ErrSpent):
			// An earlier try has used the name. Karpenter makes a new claim.
			return nil, cloudprovider.NewInsufficientCapacityError(err)
		case errors.Is(err, fleet.ErrObserving):
			return nil, cloudprovider.NewCreateError(err, "Observing", err.Error())
		default:
			p.failing.start(t, cooldownAfterError, err.Error())
			return nil, cloudprovider.NewCreateError(err, "LaunchFailed", err.Error())
		}
	}
	if len(refusals) == 0 {
		return nil, cloudprovider.NewInsufficientCapacityError(errors.New("no instance type meets the claim's requirements"))
	}
	// The cheapest type's refusal stands for all.
	return nil, cloudprovider.NewInsufficientCapacityError(refusals[0])
}

func codeOf(err error) client.Code {
	if refusal, ok := errors.AsType[*client.Refusal](err); ok {
		return refusal.Code
	}
	return ""
}

// candidates are the types that can serve the claim, cheapest first.
func (p *Provider) candidates(ctx context.Context, offers catalog.Offers, nodeClass *v1alpha1.OmniNodeClass, claim *karpv1.NodeClaim) ([]v1alpha1.InstanceType, error) {
	wanted := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	// Unless its NodePool rules spot out, Karpenter asks for spot to replace a node, though none is offered.
	delete(wanted, karpv1.CapacityTypeLabelKey)
	cuts, err := p.cutsFor(ctx, offers, nodeClass, claim, wanted)
	if err != nil {
		return nil, err
	}
	var types []v1alpha1.InstanceType
	prices := map[string]float64{}
	for _, t := range nodeClass.Status.InstanceTypes {
		offer := offers.Offer(t, true)
		allowed := wanted.IsCompatible(offer.Requirements, scheduling.AllowUndefinedWellKnownLabels)
		if allowed && resources.Fits(claim.Spec.Resources.Requests, offer.Allocatable()) {
			types = append(types, t)
			prices[t.Name] = offer.Offerings[0].Price
		}
	}
	for _, t := range cuts {
		types = append(types, t)
		prices[t.Name] = offers.Offer(t, true).Offerings[0].Price
	}
	slices.SortStableFunc(types, func(a, b v1alpha1.InstanceType) int { return cmp.Compare(prices[a.Name], prices[b.Name]) })
	return types, nil
}

func (p *Provider) launch(ctx context.Context, offers catalog.Offers, claim *karpv1.NodeClaim, name string, l launch) error {
	encoded, err := json.Marshal(l)
	if err != nil {
		return err
	}
	labels := maps.Clone(l.Labels)
	maps.Copy(labels, claim.Labels)
	// Karpenter puts the claim's labels and taints on the Node, and then lifts this taint.
	spec := fleet.Spec{
		Group: claim.Labels[karpv1.NodePoolLabelKey], Class: l.Type.Class, Extends: l.Extends,
		Labels:      offers.Contested(labels),
		Taints:      []corev1.Taint{karpv1.UnregisteredNoExecuteTaint},
		Annotations: map[string]string{annotationLaunch: string(encoded), annotationClaim: claim.Name},
	}
	// The origin of a shape names its base class, which is what it is predicted from.
	if spec, err = p.cluster.Origins.Of(spec, catalog.Size(l.Type)).RecordedOn(spec); err != nil {
		return err
	}
	if l.Type.Generated {
		base, _ := p.cluster.Fleet().Class(l.Type.Class)
		if spec.Class, err = p.cluster.ResizeClass(ctx, base, catalog.Resized(p.cluster, l.Type)); err != nil {
			return err
		}
	}
	_, err = p.cluster.Creator.Create(ctx, spec, name)
	return err
}

func (p *Provider) launched(name string, l launch) *karpv1.NodeClaim {
	offer := catalog.NewOffers(p.cluster.Predictor, l.Extends, v1alpha1.Status{}, nil).Offer(l.Type, true)
	claim := p.claimOf(fleet.Machine{Name: name})
	claim.Labels = catalog.TypeLabels(l.Type)
	maps.Copy(claim.Labels, l.Labels)
	claim.Status.Capacity, claim.Status.Allocatable = offer.Capacity, offer.Allocatable()
	return claim
}
