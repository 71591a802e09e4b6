package providerkit

import (
	"context"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/resource/protobuf"
	"github.com/cosi-project/runtime/pkg/resource/typed"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/cosi-project/runtime/pkg/state/impl/namespaced"
	"github.com/siderolabs/omni/client/pkg/omni/resources"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
	"google.golang.org/protobuf/types/known/emptypb"
)

const machineType = "Machine.simulated.infraprovider.sidero.dev"

// Machine is what a provider remembers of a request, in annotations. The provision controller
// discards what a failed step wrote here.
type Machine = typed.Resource[protobuf.ResourceSpec[emptypb.Empty, *emptypb.Empty], machineExtension]

type machineExtension struct{}

func (machineExtension) ResourceDefinition() meta.ResourceDefinitionSpec {
	return meta.ResourceDefinitionSpec{Type: machineType, DefaultNamespace: resources.InfraProviderSpecificNamespacePrefix + "simulated"}
}

func registerMachine() error {
	err := protobuf.RegisterResource(machineType, &Machine{})
	if err != nil && strings.Contains(err.Error(), "already registered") {
		return nil
	}
	return err
}

// providerView is Omni's state as the provision controller sees it.
type providerView struct {
	state.CoreState
}

// newProviderView sends every provider-specific namespace to one private store. The controller expects the
// machine type's namespace to hold the provider's ID, which one Go type cannot do for several providers.
func newProviderView(omni state.State) state.State {
	private := inmem.NewState(resources.InfraProviderSpecificNamespacePrefix)
	return state.WrapCore(providerView{namespaced.NewState(func(namespace resource.Namespace) state.CoreState {
		if strings.HasPrefix(namespace, resources.InfraProviderSpecificNamespacePrefix) {
			return private
		}
		return omni
	})})
}

// Get supplies the SideroLink settings, which the controller insists on and no simulated machine dials.
func (v providerView) Get(ctx context.Context, pointer resource.Pointer, opts ...state.GetOption) (resource.Resource, error) {
	switch pointer.Type() {
	case siderolink.ProviderJoinConfigType:
		config := siderolink.NewProviderJoinConfig(pointer.ID())
		config.TypedSpec().Value.JoinToken = "simulated"
		return config, nil
	case siderolink.APIConfigType:
		config := siderolink.NewAPIConfig()
		spec := config.TypedSpec().Value
		spec.MachineApiAdvertisedUrl, spec.EventsPort, spec.LogsPort = "grpc://omni.invalid:8090", 8091, 8092
		return config, nil
	}
	return v.CoreState.Get(ctx, pointer, opts...)
}

// Update writes nothing once the provider is stopped: an in-memory state would take the write, a network would not.
func (v providerView) Update(ctx context.Context, r resource.Resource, opts ...state.UpdateOption) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return v.CoreState.Update(ctx, r, opts...)
}
