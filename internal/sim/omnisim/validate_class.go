package omnisim

import (
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/siderolabs/omni/client/pkg/cosi/labels"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"go.yaml.in/yaml/v3"
)

func (o *Omni) checkClass(old, class *omni.MachineClass) error {
	spec := class.TypedSpec().Value
	if (spec.AutoProvision == nil) == (len(spec.MatchLabels) == 0) {
		return errors.New("a machine class takes either auto provision or match labels")
	}
	if spec.AutoProvision == nil {
		return checkSelectors(spec.MatchLabels)
	}
	if old != nil && old.TypedSpec().Value.AutoProvision.GetProviderData() == spec.AutoProvision.ProviderData {
		return nil
	}
	return o.checkProviderData(spec.AutoProvision.ProviderId, spec.AutoProvision.ProviderData)
}

func checkSelectors(selectors []string) error {
	queries, err := labels.ParseSelectors(selectors)
	if err != nil {
		return fmt.Errorf("match labels: %w", err)
	}
	for _, query := range queries {
		for _, term := range query.Terms {
			if term.Key == omni.LabelNoManualAllocation {
				return fmt.Errorf("match labels cannot name %s", term.Key)
			}
		}
	}
	return nil
}

func (o *Omni) checkProviderData(providerID, data string) error {
	switch provider := find[*infra.ProviderStatus](o.journal, providerID); {
	case provider == nil:
		return fmt.Errorf("failed to get provider: %q doesn't exist", providerID)
	case hasLabel(provider, omni.LabelIsStaticInfraProvider):
		return fmt.Errorf("provider %q is static and provisions nothing", providerID)
	case provider.TypedSpec().Value.Schema == "":
		return nil
	default:
		return checkSchema(provider.TypedSpec().Value.Schema, data)
	}
}

func checkSchema(schemaJSON, dataYAML string) error {
	const location = "urn:provider-schema"
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schemaJSON))
	if err != nil {
		return fmt.Errorf("the provider's schema: %w", err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(location, document); err != nil {
		return fmt.Errorf("the provider's schema: %w", err)
	}
	schema, err := compiler.Compile(location)
	if err != nil {
		return fmt.Errorf("the provider's schema: %w", err)
	}
	data := map[string]any{}
	if err := yaml.Unmarshal([]byte(dataYAML), &data); err != nil {
		return fmt.Errorf("provider data: %w", err)
	}
	return schema.Validate(data)
}

func (o *Omni) checkClassUnused(name string) error {
	var users []string
	for _, set := range all[*omni.MachineSet](o.journal) {
		if omni.GetMachineAllocation(set).GetName() == name {
			users = append(users, set.Metadata().ID())
		}
	}
	if len(users) > 0 {
		return fmt.Errorf("machine class %q is still in use by machine sets: %s", name, strings.Join(users, ", "))
	}
	return nil
}
