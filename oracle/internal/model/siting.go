package model

import (
	"cmp"
	"slices"
	"strconv"
)

// Siting is what a VM asks of a host that is counted node by node. With the zero Siting, any node will do.
type Siting struct {
	// Node pins the VM. Group narrows it to the nodes that have this among their Groups.
	Node, Group string
	// Template names what the VM is cloned from, whose disks it gets too.
	Template string
	// Devices has a name for each device that is passed through, in order.
	Devices   []string
	HugePages bool
}

func (s Siting) sitesLike(other Siting) bool {
	return s.Node == other.Node && s.Group == other.Group && s.Template == other.Template &&
		slices.Equal(s.Devices, other.Devices) && s.HugePages == other.HugePages
}

// either returns a siting that may land wherever one of the two would, and has the devices of both.
func (s Siting) either(other Siting) Siting {
	both := Siting{Template: cmp.Or(s.Template, other.Template), HugePages: s.HugePages && other.HugePages}
	if s.Node == other.Node {
		both.Node = s.Node
	}
	if s.Group == other.Group {
		both.Group = s.Group
	}
	unpaired := slices.Clone(other.Devices)
	for _, device := range s.Devices {
		if twin := slices.Index(unpaired, device); twin >= 0 {
			unpaired = slices.Delete(unpaired, twin, twin+1)
		}
	}
	both.Devices = slices.Sorted(slices.Values(slices.Concat(s.Devices, unpaired)))
	return both
}

func (s Siting) appendKey(key []byte) []byte {
	key = strconv.AppendBool(key, s.HugePages)
	for _, text := range []string{s.Node, s.Group, s.Template} {
		key = appendText(key, text)
	}
	for _, device := range s.Devices {
		key = appendText(key, device)
	}
	return key
}

// appendText puts the length first, so that no two lists of texts give the same key.
func appendText(key []byte, text string) []byte {
	key = strconv.AppendInt(append(key, ' '), int64(len(text)), 10)
	return append(append(key, ':'), text...)
}
