package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// Class is an Omni MachineClass.
type Class struct {
	Name                string
	Labels, Annotations map[string]string
	// Generated says that an adapter made it.
	Generated bool
	// Arch is what its provider data says, or amd64.
	Arch string
	// Revision changes whenever the class would give other machines.
	Revision string
	// dataDisk is the index of its data disk among its disks, or 0.
	dataDisk int
	spec     *specs.MachineClassSpec
}

func toClass(r *omni.MachineClass) Class {
	h, spec := headerOf(r), r.TypedSpec().Value
	provision := spec.GetAutoProvision()
	data := provision.GetProviderData()
	parts := []string{
		provision.GetProviderId(), providerdata.Canonical(data),
		fmt.Sprint(spec.GetMatchLabels(), provision.GetKernelArgs(), int(provision.GetGrpcTunnel())),
	}
	for _, meta := range provision.GetMetaValues() {
		parts = append(parts, fmt.Sprint(meta.GetKey(), "=", meta.GetValue()))
	}
	dataDisk, _ := providerdata.DataDisk(data)
	return Class{
		Name: h.id, Labels: h.labels, Annotations: h.annotations, Generated: has(h.labels, labelOwner),
		Arch: providerdata.Architecture(data), Revision: digest(parts...)[:10], dataDisk: dataDisk, spec: spec,
	}
}

// Classes lists Omni's classes by name.
func (f *Fleet) Classes() []Class { return f.mirror.classes.List() }

// Class finds one of Omni's classes.
func (f *Fleet) Class(name string) (Class, bool) { return f.mirror.classes.Get(name) }

// HasDataDisk says whether its machines get a disk for Longhorn's replicas.
func (c Class) HasDataDisk() bool { return c.dataDisk > 0 }

// HasDevices says whether each of its machines takes a device of the host, such as a GPU.
func (c Class) HasDevices() bool {
	return providerdata.HasDevices(c.spec.GetAutoProvision().GetProviderData())
}

// Resized describes a shape that is made from the class.
func (c Class) Resized(cpus, memory int64, withoutDataDisk bool) oraclefeed.Resized {
	resized := oraclefeed.Resized{Class: c.Name, CPUs: cpus, Memory: memory}
	if withoutDataDisk {
		resized.DroppedDisk = c.dataDisk
	}
	return resized
}

// Resizable says why ResizeClass cannot work from this class, or is nil.
func (c Class) Resizable() error {
	_, err := c.resizedSpec(c.Resized(1, gibibyte, false))
	return err
}

func (c Class) resizedSpec(shape oraclefeed.Resized) (*specs.MachineClassSpec, error) {
	data, err := providerdata.Resize(c.spec.GetAutoProvision().GetProviderData(), shape.CPUs, shape.Memory)
	if err == nil && shape.DroppedDisk > 0 {
		data, err = providerdata.WithoutDataDisk(data)
	}
	if err != nil {
		return nil, fmt.Errorf("class %s %w", c.Name, err)
	}
	spec := c.spec.CloneVT()
	spec.AutoProvision.ProviderData = data
	return spec, nil
}

// ResizeClass returns a class that is base in a shape from its Resized, once the oracle knows it.
// It creates the class if need be; upkeep removes it when it is unused.
func (c *Cluster) ResizeClass(ctx context.Context, base Class, shape oraclefeed.Resized) (string, error) {
	origin := []string{base.Name, base.Revision}
	if shape.DroppedDisk > 0 {
		// A class of the same size may exist that has the disk.
		origin = append(origin, "without its data disk")
	}
	name := fmt.Sprintf("%s-%dc-%dm-%s", c.name, shape.CPUs, shape.Memory/mebibyte, digest(origin...)[:6])
	if c.fleet.opts.Observe {
		c.log.InfoContext(ctx, "would add a machine of a generated class", "class", name, "base", base.Name)
		return "", ErrObserving
	}
	conn, err := c.writer()
	if err != nil {
		return "", err
	}
	spec, err := base.resizedSpec(shape)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	if err := c.generateClass(ctx, conn, name, spec); err != nil {
		return "", err
	}
	for {
		_, err := c.oracle.GetClass(ctx, &headroomv1.GetClassRequest{Class: name})
		if err == nil {
			return name, nil
		}
		if !sleep.For(ctx, retryInterval/20) {
			return "", fmt.Errorf("the oracle does not know class %s: %w", name, err)
		}
	}
}

// generateClass creates a class of ours unless it exists, and keeps upkeep from removing it for now.
func (c *Cluster) generateClass(ctx context.Context, conn *omniconn.Conn, name string, spec *specs.MachineClassSpec) error {
	c.mu.Lock()
	c.wanted[name] = time.Now()
	c.mu.Unlock()
	if _, exists := c.fleet.Class(name); exists {
		return nil
	}
	r := omni.NewMachineClass(name)
	r.Metadata().Labels().Set(labelOwner, c.fleet.opts.Owner)
	r.Metadata().Labels().Set(labelCluster, c.name)
	r.TypedSpec().Value = spec
	if err := createOnce(ctx, conn, r); err != nil {
		return fmt.Errorf("create class %s: %w", name, err)
	}
	return nil
}
