package omnisim

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	maxNameBytes  = 1024
	maxValueBytes = 16 * 1024
	maxEntries    = 256
)

// validate judges an API write. stored is nil if the resource does not exist, sent is nil
// for a removal. Like Omni, it judges a duplicate create before the store can refuse it.
func (o *Omni) validate(verb Verb, stored, sent resource.Resource) error {
	var problem error
	switch {
	case verb == Create:
		problem = o.checkContent(nil, sent)
	case stored == nil:
		return nil
	case verb == Update && tearingDown(sent):
		problem = cmp.Or(o.checkRemoval(stored), o.checkContent(stored, sent))
	case verb == Update:
		problem = o.checkContent(stored, sent)
	default:
		problem = o.checkRemoval(stored)
	}
	if problem == nil {
		return nil
	}
	return status.Errorf(codes.InvalidArgument, "failed to validate: 1 error occurred:\n\t* %v\n\n", problem)
}

func (o *Omni) checkContent(stored, sent resource.Resource) error {
	if err := checkMetadata(sent.Metadata()); err != nil {
		return err
	}
	switch sent := sent.(type) {
	case *omni.MachineSet:
		old, _ := stored.(*omni.MachineSet)
		return cmp.Or(checkFixedLabel(stored, sent, omni.LabelCluster), o.checkSet(old, sent))
	case *omni.MachineSetNode:
		return cmp.Or(checkFixedLabel(stored, sent, omni.LabelCluster), o.checkNode(stored == nil, sent))
	case *omni.ConfigPatch:
		return o.checkPatch(stored == nil, sent)
	case *omni.MachineClass:
		old, _ := stored.(*omni.MachineClass)
		return o.checkClass(old, sent)
	case *omni.MachineRequestSet:
		return o.checkProviderData(sent.TypedSpec().Value.ProviderId, sent.TypedSpec().Value.ProviderData)
	case *infra.MachineRequest:
		if old, ok := stored.(*infra.MachineRequest); ok && !old.TypedSpec().Value.EqualVT(sent.TypedSpec().Value) {
			return errors.New("machine request spec is immutable")
		}
	}
	return nil
}

func (o *Omni) checkRemoval(stored resource.Resource) error {
	switch stored := stored.(type) {
	case *omni.Cluster:
		if hasAnnotation(stored, omni.ClusterLocked) {
			return lockedError(stored.Metadata().ID())
		}
	case *omni.MachineSet:
		return o.checkUnlocked(stored)
	case *omni.MachineSetNode:
		return o.checkNodeRemoval(stored)
	case *omni.MachineClass:
		return o.checkClassUnused(stored.Metadata().ID())
	}
	return nil
}

func checkMetadata(md *resource.Metadata) error {
	return cmp.Or(
		checkText("resource ID", md.ID(), 1, maxNameBytes),
		checkEntries("label", md.Labels().Raw()),
		checkEntries("annotation", md.Annotations().Raw()),
	)
}

func checkEntries(what string, entries map[string]string) error {
	if len(entries) > maxEntries {
		return fmt.Errorf("too many %ss: %d, and the limit is %d", what, len(entries), maxEntries)
	}
	for key, value := range entries {
		if err := cmp.Or(checkText(what+" key", key, 1, maxNameBytes), checkText(what+" value", value, 0, maxValueBytes)); err != nil {
			return err
		}
	}
	return nil
}

func checkText(what, text string, least, most int) error {
	if len(text) < least || len(text) > most {
		return fmt.Errorf("%s has %d bytes and must have %d to %d", what, len(text), least, most)
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%s has control characters", what)
	}
	return nil
}

func checkFixedLabel(stored, sent resource.Resource, key string) error {
	if label(sent, key) == "" {
		return fmt.Errorf("label %q is required", key)
	}
	if stored != nil && label(stored, key) != label(sent, key) {
		return fmt.Errorf("label %q cannot be changed", key)
	}
	return nil
}

func (o *Omni) checkPatch(isNew bool, patch *omni.ConfigPatch) error {
	if isNew {
		if cluster := find[*omni.Cluster](o.journal, label(patch, omni.LabelCluster)); cluster != nil && tearingDown(cluster) {
			return fmt.Errorf("cluster %q is tearing down", cluster.Metadata().ID())
		}
		if set := find[*omni.MachineSet](o.journal, label(patch, omni.LabelMachineSet)); set != nil && tearingDown(set) {
			return fmt.Errorf("machine set %q is tearing down", set.Metadata().ID())
		}
	}
	data, err := patch.TypedSpec().Value.GetUncompressedData()
	if err != nil {
		return err
	}
	defer data.Free()
	return checkPatchData(data.Data())
}
