package omniconn

import (
	"fmt"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// ConfigError says in Omni's words why Talos refused a machine's config, or is empty.
func ConfigError(status *omni.ClusterMachineStatus) string {
	words := status.TypedSpec().Value.GetLastConfigError()
	if words == "" {
		return ""
	}
	return fmt.Sprintf("Talos refused its config: %.800s", words)
}
