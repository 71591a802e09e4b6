package omnisim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"go.yaml.in/yaml/v3"
)

// Hardware is the size of a machine.
type Hardware struct {
	CPUs      int `yaml:"cpus"`
	MemoryMiB int `yaml:"memory"`
	// DiskGiB is the system disk.
	DiskGiB int `yaml:"disk_size"`
}

// Machine is a ready-made machine: bare metal, or a VM built by hand.
type Machine struct {
	// UUID is random if left empty.
	UUID string
	Hardware
	// Labels are what label-matching classes select on.
	Labels map[string]string
	// TalosVersion is what it runs, such as 1.12.4. The default is Omni's.
	TalosVersion string
	// Uninstalled says that it runs from an ISO or the network.
	Uninstalled bool
}

// machine is a computer as it really is, whatever Omni knows of it.
type machine struct {
	Machine
	request   string
	poweredOn time.Time
	// registered is set once the machine has made its Link.
	registered   bool
	disconnected bool
	// nodeLost says that its Node has been deleted from Kubernetes.
	nodeLost bool
}

// AddMachine powers on a ready-made machine and returns its UUID. It becomes available
// after Delays.Boot, and again each time a cluster gives it back.
func (o *Omni) AddMachine(m Machine) string {
	m.UUID, m.Labels = cmp.Or(m.UUID, uuid.NewString()), maps.Clone(m.Labels)
	o.powerOn(machine{Machine: m})
	return m.UUID
}

// Boot tells Omni that the VM of a request has started. Its hardware is what the
// request's provider data says, or the provider's defaults.
func (o *Omni) Boot(requestID, uuid string) { o.BootWith(requestID, uuid, Hardware{}) }

// BootWith is Boot for a provider that knows the VM's hardware, whatever its data calls the fields.
func (o *Omni) BootWith(requestID, uuid string, known Hardware) {
	request := find[*infra.MachineRequest](o.journal, requestID)
	if request == nil {
		o.log.Warn("a VM booted for a request that does not exist", "request", requestID)
		return
	}
	hardware := Hardware{CPUs: 2, MemoryMiB: 4096, DiskGiB: 40}
	if err := yaml.Unmarshal([]byte(request.TypedSpec().Value.ProviderData), &hardware); err != nil {
		o.log.Warn("a VM booted with unreadable provider data", "request", requestID, "error", err)
	}
	labels := map[string]string{omni.LabelMachineRequest: requestID, omni.LabelInfraProviderID: label(request, omni.LabelInfraProviderID)}
	if set := label(request, omni.LabelMachineRequestSet); set != "" {
		labels[omni.LabelMachineRequestSet] = set
	}
	vm := Machine{UUID: uuid, Hardware: cmp.Or(known, hardware), Labels: labels, TalosVersion: request.TypedSpec().Value.TalosVersion, Uninstalled: true}
	o.powerOn(machine{Machine: vm, request: requestID})
}

func (o *Omni) powerOn(m machine) {
	defer o.journal.changed.fire()
	o.mu.Lock()
	defer o.mu.Unlock()
	m.poweredOn = time.Now()
	o.machines[m.UUID] = m
}

// Halt tells Omni that a machine is gone for good, as when the provider deletes its VM.
// A Link that it still has stays behind, disconnected.
func (o *Omni) Halt(uuid string) {
	defer o.journal.changed.fire()
	o.mu.Lock()
	defer o.mu.Unlock()
	m, ok := o.machines[uuid]
	if !ok {
		return
	}
	delete(o.machines, uuid)
	set := cmp.Or(o.members[uuid].Set, m.Labels[omni.LabelMachineRequestSet])
	o.losses = append(o.losses, Loss{Fate: Deleted, UUID: uuid, Set: set, Request: m.request})
}

// Disconnect cuts a machine off. It cannot register, join or be reset, so its removal
// blocks until it is reconnected or its Link is torn down.
func (o *Omni) Disconnect(uuid string) error {
	return o.changeMachine(uuid, func(m *machine) { m.disconnected = true })
}

// Reconnect undoes Disconnect. A machine whose Link was removed registers again.
func (o *Omni) Reconnect(uuid string) error {
	return o.changeMachine(uuid, func(m *machine) { m.disconnected, m.registered = false, false })
}

// LoseNode tells a machine that its Node was deleted. Talos then reports it as not ready.
func (o *Omni) LoseNode(uuid string) error {
	return o.changeMachine(uuid, func(m *machine) { m.nodeLost = true })
}

func (o *Omni) changeMachine(uuid string, change func(*machine)) error {
	defer o.journal.changed.fire()
	o.mu.Lock()
	defer o.mu.Unlock()
	m, ok := o.machines[uuid]
	if !ok {
		return fmt.Errorf("no machine has the UUID %q: take one from Nodes or AddMachine", uuid)
	}
	change(&m)
	o.machines[uuid] = m
	return nil
}

func (o *Omni) machine(uuid string) (m machine, exists bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	m, exists = o.machines[uuid]
	return m, exists
}

func (o *Omni) unregistered() []machine {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(o.machines)), func(m machine) bool { return m.registered || m.disconnected })
}

func (o *Omni) reachable(uuid string) bool {
	m, exists := o.machine(uuid)
	return exists && !m.disconnected
}

// hostname has the form of the names that Talos gives itself.
func hostname(uuid string) string {
	sum := sha256.Sum256([]byte(uuid))
	digits := fmt.Sprintf("%x", sum[:3])
	return "talos-" + digits[:3] + "-" + digits[3:]
}
