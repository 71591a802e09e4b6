package classes

import (
	"fmt"
	"slices"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/cosi/labels"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Class is a class that can also tell which machines it would pick.
type Class struct {
	model.Class
	selectors resource.LabelQueries
}

// FromSpec converts a MachineClass. One that cannot be used gets a Problem.
func (p Platforms) FromSpec(name string, spec *specs.MachineClassSpec) Class {
	class := Class{Class: model.Class{Name: name}}
	provision := spec.GetAutoProvision()
	switch {
	case provision != nil && provision.GetProviderId() == "":
		class.Problem = "autoprovision has no providerid: give the ID of the provider, such as truenas"
	case provision != nil:
		class.Class = p.Of(provision.GetProviderId()).ReadClass(provision.GetProviderData())
		class.Name, class.ProviderID = name, provision.GetProviderId()
		if original := providerdata.UnpinnedName(name); original != name {
			class.PinOf = original
		}
	case len(spec.GetMatchLabels()) == 0:
		class.Problem = "the class has neither autoprovision nor matchlabels: give one of them"
	default:
		class.ReadyMade = true
		class.selectors, class.Problem = parseSelectors(spec.GetMatchLabels())
	}
	return class
}

func parseSelectors(texts []string) (selectors resource.LabelQueries, problem string) {
	for _, text := range texts {
		query, err := labels.ParseQuery(text)
		if err != nil {
			return nil, fmt.Sprintf("matchlabels has %.80q, which is no selector (%.120q): write it like \"site = lab, gpu\"", text, status.Convert(err).Message())
		}
		selectors = append(selectors, *query)
	}
	return selectors, ""
}

// Matches says whether the class picks a machine with these labels. As in Omni,
// any one selector will do, and a machine built for a set is never picked.
func (c Class) Matches(machine resource.Labels) bool {
	if _, builtForSet := machine.Get(omni.LabelNoManualAllocation); builtForSet {
		return false
	}
	return slices.ContainsFunc(c.selectors, func(query resource.LabelQuery) bool { return query.Matches(machine) })
}
