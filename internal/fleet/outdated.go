package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// Outdated returns a test of whether a machine was built otherwise than the spec would build one now.
// The spec must name its class. While that class is missing, nothing is outdated.
func (p *Predictor) Outdated(spec Spec) func(Machine) bool {
	wanted := p.cluster.buildOf(spec)
	return func(m Machine) bool {
		if wanted.Revision == "" {
			return false
		}
		if origin, recorded := m.origin(); recorded {
			return origin.Build != wanted
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		build, known := p.reconstructed[m.Name]
		return known && build != wanted
	}
}

// reconstructBuilds works out how the machines were built whose sets have no record of it.
func (p *Predictor) reconstructBuilds(ctx context.Context, machines []Machine) error {
	p.mu.Lock()
	before := maps.Clone(p.reconstructed)
	p.mu.Unlock()

	var errs []error
	builds := map[string]Build{}
	for _, m := range machines {
		_, recorded := m.origin()
		class, classExists := p.cluster.fleet.Class(m.Class)
		if build, known := before[m.Name]; known {
			builds[m.Name] = build
		} else if !recorded && classExists && m.Joined && !m.Removing {
			build, err := p.cluster.reconstructBuild(ctx, m, class)
			if err != nil {
				errs = append(errs, err)
				continue
			}
			builds[m.Name] = build
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.reconstructed = builds
	return errors.Join(errs...)
}

// reconstructBuild reads the machine's request, which keeps the provider data that its class had at the time.
// A ready-made machine has no request, and is taken to be of the class as it is now.
func (c *Cluster) reconstructBuild(ctx context.Context, m Machine, class Class) (Build, error) {
	build := Build{Class: m.Class, Revision: class.Revision, Copies: c.digestOfLayer(c.copiesOf(m), m.Name)}
	if m.request.id == "" || class.spec.GetAutoProvision() == nil {
		return build, nil
	}
	// A key that may not write may still read, so only the connection matters here.
	conn, _ := c.fleet.writer()
	request, err := safe.StateGetByID[*infra.MachineRequest](ctx, conn.State(), m.request.id)
	if err != nil {
		return build, fmt.Errorf("read the request of machine %s: %w", m.Name, conn.Explain(err))
	}
	then := omni.NewMachineClass(class.Name)
	then.TypedSpec().Value = class.spec.CloneVT()
	then.TypedSpec().Value.AutoProvision.ProviderData = request.TypedSpec().Value.GetProviderData()
	build.Revision = toClass(then).Revision
	return build, nil
}
