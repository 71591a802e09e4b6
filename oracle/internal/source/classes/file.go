package classes

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const maxNameLength = 1024

// document is a MachineClass as omnictl prints or applies it.
type document struct {
	Metadata struct {
		Type        string           `yaml:"type"`
		ID          string           `yaml:"id"`
		Namespace   userfile.Ignored `yaml:"namespace"`
		Version     userfile.Ignored `yaml:"version"`
		Owner       userfile.Ignored `yaml:"owner"`
		Phase       userfile.Ignored `yaml:"phase"`
		Created     userfile.Ignored `yaml:"created"`
		Updated     userfile.Ignored `yaml:"updated"`
		Labels      userfile.Ignored `yaml:"labels"`
		Annotations userfile.Ignored `yaml:"annotations"`
		Finalizers  userfile.Ignored `yaml:"finalizers"`
	} `yaml:"metadata"`
	Spec struct {
		MatchLabels   []string `yaml:"matchlabels"`
		AutoProvision *struct {
			ProviderID   string            `yaml:"providerid"`
			ProviderData string            `yaml:"providerdata"`
			ConfigPatch  *userfile.Ignored `yaml:"configpatch"`
			KernelArgs   userfile.Ignored  `yaml:"kernelargs"`
			MetaValues   userfile.Ignored  `yaml:"metavalues"`
			GRPCTunnel   userfile.Ignored  `yaml:"grpctunnel"`
		} `yaml:"autoprovision"`
	} `yaml:"spec"`
}

// LoadFiles reads the MachineClasses in YAML or JSON files and skips Omni's
// other resources. A class with a mistake gets a Problem. It is an error if a
// file cannot be parsed or has no class, or if a name is missing or repeated.
func (p Platforms) LoadFiles(paths ...string) ([]model.Class, error) {
	var all []model.Class
	positions := map[string]string{}
	for _, path := range paths {
		docs, err := loadDocuments(path)
		if err != nil {
			return nil, err
		}
		before := len(all)
		for _, doc := range docs {
			class, isClass, err := fromDocument(doc, p)
			if err != nil {
				return nil, err
			}
			if !isClass {
				continue
			}
			if first, repeated := positions[class.Name]; repeated {
				return nil, doc.Errorf("metadata.id", "class %q is also defined at %s: remove or rename one", class.Name, first)
			}
			positions[class.Name] = doc.Position("metadata.id")
			all = append(all, class)
		}
		if len(all) == before {
			return nil, fmt.Errorf("%s holds no MachineClass: fill it with `omnictl get machineclasses -o yaml`", path)
		}
	}
	return all, nil
}

func loadDocuments(path string) ([]*userfile.Document, error) {
	docs, err := userfile.LoadAll(path)
	var items []*userfile.Document
	for _, doc := range docs {
		items = append(items, doc.Items()...)
	}
	return items, err
}

func fromDocument(doc *userfile.Document, platforms Platforms) (class model.Class, isClass bool, err error) {
	var d document
	unknownKeys, mistake := doc.DecodeKnown(&d)
	switch name := d.Metadata.ID; {
	case isOtherResource(d.Metadata.Type):
		return class, false, nil
	case name == "" && mistake != nil:
		return class, false, mistake
	case name == "":
		return class, false, doc.Errorf("metadata.id", "the class has no name: a class has metadata.type, metadata.id and spec, as `omnictl get machineclasses -o yaml` prints them")
	case len(name) > maxNameLength || strings.ContainsFunc(name, unicode.IsControl):
		return class, false, doc.Errorf("metadata.id", "a name must be one line of at most %d bytes", maxNameLength)
	case errors.Is(mistake, userfile.RepeatedKeyError{Key: "metadata"}):
		// Two classes run together; a Problem on the first would hide the second.
		return class, false, mistake
	}
	class = platforms.FromSpec(d.Metadata.ID, d.spec()).Class
	if provision := d.Spec.AutoProvision; provision != nil && provision.ConfigPatch != nil {
		unknownKeys = append(unknownKeys, doc.Errorf("spec.autoprovision.configpatch", "Omni drops this key, and the sizes under it: rename it to providerdata").Error())
	}
	if problem := d.problem(doc, class, mistake); problem != nil {
		class = model.Class{
			Name: class.Name, ProviderID: class.ProviderID, ReadyMade: class.ReadyMade,
			Problem: strings.ReplaceAll(problem.Error(), "\n", "; "), Intended: class.Intended,
		}
	}
	class.Warnings = append(unknownKeys, class.Warnings...)
	return class, true, nil
}

// isOtherResource does not take a misspelt MachineClass for another type.
func isOtherResource(resourceType string) bool {
	kind, ok := strings.CutSuffix(strings.ToLower(resourceType), ".omni.sidero.dev")
	return ok && levenshtein.ComputeDistance(kind[:min(len(kind), 64)], "machineclasses") > 2
}

func (d document) spec() *specs.MachineClassSpec {
	spec := &specs.MachineClassSpec{MatchLabels: d.Spec.MatchLabels}
	if provision := d.Spec.AutoProvision; provision != nil {
		spec.AutoProvision = &specs.MachineClassSpec_Provision{ProviderId: provision.ProviderID, ProviderData: provision.ProviderData}
	}
	return spec
}

func (d document) problem(doc *userfile.Document, class model.Class, mistake error) error {
	switch {
	case mistake != nil:
		return mistake
	case !strings.EqualFold(d.Metadata.Type, omni.MachineClassType):
		return doc.Errorf("metadata.type", "must be %s", omni.MachineClassType)
	case d.Spec.AutoProvision != nil && len(d.Spec.MatchLabels) > 0:
		return doc.Errorf("spec", "Omni refuses a class with both autoprovision and matchlabels: keep one")
	case class.Problem != "":
		return fmt.Errorf("%s: %s", doc.Position("spec.autoprovision.providerdata"), class.Problem)
	}
	return nil
}
