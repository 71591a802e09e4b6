package config

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/headroom-oracle/headroom/adapters/clusterautoscaler/internal/provider"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/talosnode"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

type groupSection struct {
	Name      string            `yaml:"name"`
	Class     string            `yaml:"class"`
	Extends   string            `yaml:"extends"`
	Min       int               `yaml:"min"`
	Max       *int              `yaml:"max"`
	Labels    map[string]string `yaml:"labels"`
	Taints    []string          `yaml:"taints"`
	Resources map[string]int64  `yaml:"resources"`
	Shape     struct {
		CPUs   int64         `yaml:"cpus"`
		Memory userfile.Size `yaml:"memory"`
		Disk   userfile.Size `yaml:"disk"`
	} `yaml:"shape"`
}

func (s groupSection) load(doc *userfile.Document, at string) (g provider.Group, err error) {
	switch {
	case s.Name == "" || fleet.LabelValue(s.Name) != s.Name:
		return g, doc.Errorf(at+".name", "needs 1 to 63 letters, digits and inner ._-, since it becomes a label")
	case s.Class == "" && s.Extends == "":
		return g, doc.Errorf(at, "needs class (a MachineClass) or extends (a MachineSet)")
	case s.Max == nil:
		return g, doc.Errorf(at, "needs max, the most machines that Headroom may add")
	case s.Min < 0 || s.Min > *s.Max || *s.Max > provider.MaxSize:
		return g, doc.Errorf(at+".max", "min is %d and max is %d: give 0 ≤ min ≤ max ≤ %d", s.Min, *s.Max, provider.MaxSize)
	case s.Shape.CPUs < 0:
		return g, doc.Errorf(at+".shape.cpus", "is negative: give the number of CPUs")
	}
	g = provider.Group{
		Spec: fleet.Spec{Group: s.Name, Class: s.Class, Extends: s.Extends, Labels: s.Labels}, Min: s.Min, Max: *s.Max,
		Size: talosnode.Size{CPUs: s.Shape.CPUs, Memory: int64(s.Shape.Memory), Disk: int64(s.Shape.Disk)}, Resources: corev1.ResourceList{},
	}
	for key, value := range s.Labels {
		if err := talosnode.CheckNodeLabel(key, value); err != nil {
			return g, doc.Errorf(at+".labels", "%w", err)
		}
	}
	for i, text := range s.Taints {
		taint, err := talosnode.ParseTaint(text)
		if err == nil && slices.ContainsFunc(g.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			err = fmt.Errorf("%s is listed twice with one effect: remove one", taint.Key)
		}
		if err != nil {
			return g, doc.Errorf(fmt.Sprintf("%s.taints[%d]", at, i), "%w", err)
		}
		g.Taints = append(g.Taints, taint)
	}
	for name, count := range s.Resources {
		if err := talosnode.CheckExtendedResource(name, count); err != nil {
			return g, doc.Errorf(at+".resources", "%w", err)
		}
		g.Resources[corev1.ResourceName(name)] = *resource.NewQuantity(count, resource.DecimalSI)
	}
	return g, nil
}
