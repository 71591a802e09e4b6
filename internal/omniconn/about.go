package omniconn

import (
	"context"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/system"
	"github.com/siderolabs/omni/client/pkg/omni/resources/virtual"
)

// Role is the role that Omni gives the key.
func (c *Conn) Role(ctx context.Context) (Role, error) {
	user, err := safe.StateGetByID[*virtual.CurrentUser](ctx, c.state, virtual.CurrentUserID)
	if err != nil {
		return "", c.Explain(err)
	}
	return Role(user.TypedSpec().Value.GetRole()), nil
}

// Version is Omni's, such as v1.9.3.
func (c *Conn) Version(ctx context.Context) (string, error) {
	version, err := safe.StateGetByID[*system.SysVersion](ctx, c.state, system.SysVersionID)
	if err != nil {
		return "", c.Explain(err)
	}
	return version.TypedSpec().Value.GetBackendVersion(), nil
}
