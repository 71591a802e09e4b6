package omnisim

// Stall is a way for a connected machine to never become a Node.
type Stall int

const (
	// NoStall lets the machine join.
	NoStall Stall = iota
	// Installing keeps it in the INSTALLING stage, in which Omni never resets a machine.
	Installing
	// Unregistered lets Talos boot and name its node, while the kubelet never registers.
	Unregistered
)

// StallJoins decides the fate of each machine that has not joined yet. Nil lets them all join.
func (o *Omni) StallJoins(decide func(Node) Stall) {
	o.mu.Lock()
	o.stall = decide
	o.mu.Unlock()
	o.journal.changed.fire()
}

func (o *Omni) stallOf(node Node) Stall {
	o.mu.Lock()
	decide := o.stall
	o.mu.Unlock()
	if decide == nil {
		return NoStall
	}
	return decide(node)
}
