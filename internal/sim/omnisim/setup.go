package omnisim

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/google/uuid"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/constants"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// The helpers in this file write to the store directly: they are not validated,
// delayed, hooked or logged.

const kubernetesVersion = "1.34.1"

// Class is a MachineClass. With MatchLabels it selects ready-made machines, and
// otherwise Provider builds them.
type Class struct {
	Name     string
	Provider string
	Hardware
	// Pool defaults to tank.
	Pool string
	// ProviderData, if set, is used as it is, in place of Hardware and Pool.
	ProviderData string
	MatchLabels  []string
	Labels       map[string]string
	Annotations  map[string]string
}

// Set is a MachineSet that takes its machines from a class.
type Set struct {
	// ID defaults to <Cluster>-workers, or <Cluster>-control-planes.
	ID           string
	Cluster      string
	Class        string
	Count        int
	ControlPlane bool
	Labels       map[string]string
}

// Patch is a ConfigPatch for a whole cluster, or for one of its sets.
type Patch struct {
	ID      string
	Cluster string
	Set     string
	// Data is Talos config as YAML.
	Data   string
	Labels map[string]string
}

// AddCluster creates a cluster without machines, on Omni's default Talos version.
func (o *Omni) AddCluster(name string) error {
	return o.AddClusterOn(name, constants.DefaultTalosVersion)
}

// AddClusterOn creates a cluster on a Talos version such as 1.14.0. Its config keeps that version's form for good.
func (o *Omni) AddClusterOn(name, talosVersion string) error {
	created := omni.NewClusterConfigVersion(name)
	created.Metadata().Labels().Set(omni.LabelCluster, name)
	created.TypedSpec().Value.Version = "v" + talosVersion
	if err := o.store.Create(o.ctx, created, state.WithCreateOwner(configVersionController)); err != nil {
		return err
	}
	identity := omni.NewClusterUUID(name)
	identity.TypedSpec().Value.Uuid = uuid.NewString()
	identity.Metadata().Labels().Set(omni.LabelClusterUUID, identity.TypedSpec().Value.GetUuid())
	if err := o.store.Create(o.ctx, identity, state.WithCreateOwner("ClusterUUIDController")); err != nil {
		return err
	}
	cluster := omni.NewCluster(name)
	cluster.TypedSpec().Value.TalosVersion = talosVersion
	cluster.TypedSpec().Value.KubernetesVersion = kubernetesVersion
	return o.store.Create(o.ctx, cluster)
}

// UpgradeCluster changes the Talos version that a cluster's new machines run.
func (o *Omni) UpgradeCluster(name, talosVersion string) error {
	_, err := safe.StateUpdateWithConflicts(o.ctx, o.store, omni.NewCluster(name).Metadata(), func(cluster *omni.Cluster) error {
		cluster.TypedSpec().Value.TalosVersion = talosVersion
		return nil
	})
	return err
}

// LockCluster locks or unlocks a cluster.
func (o *Omni) LockCluster(name string, locked bool) error {
	_, err := o.store.UpdateWithConflicts(o.ctx, omni.NewCluster(name).Metadata(), func(cluster resource.Resource) error {
		if locked {
			cluster.Metadata().Annotations().Set(omni.ClusterLocked, "")
		} else {
			cluster.Metadata().Annotations().Delete(omni.ClusterLocked)
		}
		return nil
	})
	return err
}

// AnnotateCluster sets an annotation on a cluster. An empty value removes it.
func (o *Omni) AnnotateCluster(name, key, value string) error {
	_, err := o.store.UpdateWithConflicts(o.ctx, omni.NewCluster(name).Metadata(), func(cluster resource.Resource) error {
		if value == "" {
			cluster.Metadata().Annotations().Delete(key)
		} else {
			cluster.Metadata().Annotations().Set(key, value)
		}
		return nil
	})
	return err
}

// RemoveCluster tears a cluster down, and returns when it is gone.
func (o *Omni) RemoveCluster(ctx context.Context, name string) error {
	if err := o.store.TeardownAndDestroy(ctx, omni.NewCluster(name).Metadata()); !state.IsNotFoundError(err) {
		return err
	}
	return nil
}

// AddClass creates a class, or replaces the spec of the one with that name.
func (o *Omni) AddClass(class Class) error {
	return safe.StateModify(o.ctx, o.store, omni.NewMachineClass(class.Name), func(r *omni.MachineClass) error {
		setLabels(r, class.Labels)
		for key, value := range class.Annotations {
			r.Metadata().Annotations().Set(key, value)
		}
		spec := &specs.MachineClassSpec{MatchLabels: class.MatchLabels}
		if len(class.MatchLabels) == 0 {
			spec.AutoProvision = &specs.MachineClassSpec_Provision{ProviderId: class.Provider, ProviderData: class.providerData()}
		}
		r.TypedSpec().Value = spec
		return nil
	})
}

func (c Class) providerData() string {
	return cmp.Or(c.ProviderData, fmt.Sprintf(
		"cpus: %d\nmemory: %d\ndisk_size: %d\npool: %q\nnetwork_interface: br0\nboot_method: UEFI\narchitecture: amd64\n",
		c.CPUs, c.MemoryMiB, c.DiskGiB, cmp.Or(c.Pool, "tank")))
}

// AddSet creates a set.
func (o *Omni) AddSet(set Set) error {
	id, role := omni.WorkersResourceID(set.Cluster), omni.LabelWorkerRole
	if set.ControlPlane {
		id, role = omni.ControlPlanesResourceID(set.Cluster), omni.LabelControlPlaneRole
	}
	r := omni.NewMachineSet(cmp.Or(set.ID, id))
	setLabels(r, map[string]string{omni.LabelCluster: set.Cluster, role: ""})
	setLabels(r, set.Labels)
	r.TypedSpec().Value.MachineAllocation = &specs.MachineSetSpec_MachineAllocation{Name: set.Class, MachineCount: uint32(set.Count)}
	return o.store.Create(o.ctx, r)
}

// ScaleSet changes the count of a set, as a user would by hand.
func (o *Omni) ScaleSet(id string, count int) error {
	_, err := safe.StateUpdateWithConflicts(o.ctx, o.store, omni.NewMachineSet(id).Metadata(), func(set *omni.MachineSet) error {
		allocation := omni.GetMachineAllocation(set)
		if allocation == nil {
			return fmt.Errorf("machine set %q has no class, so it has no count", id)
		}
		allocation.MachineCount = uint32(count)
		return nil
	})
	return err
}

// RemoveSet starts the teardown of a set.
func (o *Omni) RemoveSet(id string) error {
	_, err := o.store.Teardown(o.ctx, omni.NewMachineSet(id).Metadata())
	return err
}

// AddPatch creates a config patch.
func (o *Omni) AddPatch(patch Patch) error {
	r := omni.NewConfigPatch(patch.ID)
	for key, value := range map[string]string{omni.LabelCluster: patch.Cluster, omni.LabelMachineSet: patch.Set} {
		if value != "" {
			r.Metadata().Labels().Set(key, value)
		}
	}
	setLabels(r, patch.Labels)
	if err := r.TypedSpec().Value.SetUncompressedData([]byte(patch.Data)); err != nil {
		return err
	}
	return o.store.Create(o.ctx, r)
}

// SetProviderConnected makes Omni report a provider as connected or not from now on,
// whatever its heartbeats say. An unknown provider is registered, without a schema.
func (o *Omni) SetProviderConnected(id string, connected bool) error {
	defer o.journal.changed.fire()
	o.mu.Lock()
	o.providers[id] = connected
	o.mu.Unlock()
	return o.registerProvider(id)
}

func (o *Omni) registerProvider(id string) error {
	if err := o.store.Create(o.ctx, infra.NewProviderStatus(id)); !state.IsConflictError(err) {
		return err
	}
	return nil
}

// Heartbeat records a provider's heartbeat with the time on that provider's own clock.
// An unknown provider is registered, without a schema.
func (o *Omni) Heartbeat(id string, providerTime time.Time) error {
	if err := o.registerProvider(id); err != nil {
		return err
	}
	return safe.StateModify(o.ctx, o.store, infra.NewProviderHealthStatus(id), func(health *infra.ProviderHealthStatus) error {
		health.TypedSpec().Value.LastHeartbeatTimestamp = timestamppb.New(providerTime)
		return nil
	})
}

// AwaitProvider blocks until Omni reports the provider connected.
func (o *Omni) AwaitProvider(ctx context.Context, id string) error {
	for {
		changed := o.journal.changed.next()
		status := find[*omni.InfraProviderCombinedStatus](o.journal, id)
		if status != nil && status.TypedSpec().Value.Health.GetConnected() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("provider %q is not connected: %w", id, ctx.Err())
		}
	}
}
