package omnisim

import (
	"context"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// exposure is the most that any role may do with a type.
type exposure int

const (
	hidden exposure = iota
	readable
	removable
	writable
)

func exposureOf(typ resource.Type) exposure {
	switch typ {
	case omni.ClusterType, omni.MachineClassType, omni.MachineSetType, omni.MachineSetNodeType,
		omni.ConfigPatchType, omni.ExtensionsConfigurationType, omni.NodeForceDestroyRequestType,
		omni.MachineRequestSetType, omni.MachineLabelsType, omni.KernelArgsType,
		omni.KubernetesManifestGroupType, omni.KubernetesHealthCheckType, infra.MachineRequestType:
		return writable
	case siderolink.LinkType:
		return removable
	case omni.ClusterStatusType, omni.MachineSetStatusType, omni.ClusterMachineType, omni.ClusterMachineStatusType,
		omni.ClusterMachineIdentityType, omni.ClusterMachineRequestStatusType, omni.MachineType,
		omni.MachineStatusType, omni.InfraProviderCombinedStatusType, omni.ClusterConfigVersionType,
		omni.ClusterUUIDType, infra.MachineRequestStatusType, infra.InfraProviderStatusType:
		return readable
	default:
		return hidden
	}
}

// isCached tells whether Get and List of a type come from the controllers' cache.
func isCached(typ resource.Type) bool {
	switch typ {
	case omni.ClusterType, omni.MachineClassType, omni.MachineSetType, omni.MachineSetNodeType,
		omni.MachineSetStatusType, omni.ClusterMachineType, omni.ClusterMachineStatusType,
		omni.ClusterMachineIdentityType, omni.MachineType, omni.MachineStatusType,
		omni.ConfigPatchType, siderolink.LinkType:
		return true
	default:
		return false
	}
}

func authorize(ctx context.Context, typ resource.Type, needed exposure) error {
	role, least := roleOf(ctx), Operator
	if needed == readable {
		least = Reader
	}
	switch offered := exposureOf(typ); {
	case offered == hidden:
		return status.Error(codes.PermissionDenied, "no access is permitted")
	case role < least:
		return status.Errorf(codes.PermissionDenied, "unauthorized: access denied: insufficient role: %q", role)
	case offered < needed:
		return status.Error(codes.PermissionDenied, "only read access is permitted")
	default:
		return nil
	}
}
