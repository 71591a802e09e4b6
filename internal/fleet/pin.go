package fleet

import (
	"context"
	"fmt"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/providerdata"
)

// pin has each order built on its node, by giving its set a copy of the class that names the node.
// Left to itself, the provider would put a whole burst on one node. Upkeep removes a copy when it is unused.
func (c *Cluster) pin(ctx context.Context, conn *omniconn.Conn, orders []order, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	// A class that was generated a moment ago may not be in the mirror yet.
	name := orders[0].set.TypedSpec().Value.GetMachineAllocation().GetName()
	original, err := safe.StateGetByID[*omni.MachineClass](ctx, conn.State(), name)
	if err != nil {
		return fmt.Errorf("read class %s: %w", name, conn.Explain(err))
	}
	copies := map[string]string{}
	for i, o := range orders {
		if copies[nodes[i]] == "" {
			if copies[nodes[i]], err = c.createPinned(ctx, conn, original, nodes[i]); err != nil {
				return err
			}
		}
		o.set.TypedSpec().Value.MachineAllocation.Name = copies[nodes[i]]
	}
	return nil
}

func (c *Cluster) createPinned(ctx context.Context, conn *omniconn.Conn, original *omni.MachineClass, node string) (string, error) {
	class := toClass(original)
	data, err := providerdata.Pin(class.spec.GetAutoProvision().GetProviderData(), node)
	if err != nil {
		return "", fmt.Errorf("class %s %w", class.Name, err)
	}
	spec := class.spec.CloneVT()
	spec.AutoProvision.ProviderData = data
	name := providerdata.PinnedName(class.Name, c.name, class.Revision, node)
	return name, c.generateClass(ctx, conn, name, spec)
}
