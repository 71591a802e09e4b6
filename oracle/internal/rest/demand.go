package rest

import (
	"net/http"
	"slices"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (s *server) SetDemand(w http.ResponseWriter, r *http.Request, cluster string) {
	body, err := readBody[restv1.DemandRequest](w, r)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	demand := model.Demand{Machines: body.Machines, Shapes: each(body.Shapes, fromShapeDemand), Pods: body.Pods}
	if given := body.Replacement; given != nil {
		demand.Replacement = &model.Replacement{Set: given.Set, Class: given.Class, Host: given.Host}
		if given.Shape != nil {
			demand.Replacement.Shape = fromShape(*given.Shape)
		}
	}
	report, err := s.service.SetDemand(access.CallerFrom(r.Context()), cluster, demand)
	s.answer(w, r, restv1.DemandReceipt{
		LapsesAt: report.Ends.UTC(), ReplacementKept: report.KeptReplacement() != nil, ReplacementObstacle: report.ReplacementObstacle,
	}, err)
}

func fromShapeDemand(d restv1.ShapeDemand) model.ShapeDemand {
	return model.ShapeDemand{Host: d.Host, Count: d.Count, Shape: fromShape(d.Shape)}
}

func fromShape(shape restv1.Shape) model.Shape {
	return model.Shape{
		CPUs: shape.CPUs, Memory: model.Bytes(shape.Memory), MinMemory: model.Bytes(shape.MinMemory),
		Siting: model.Siting{
			Node: shape.Node, Group: shape.Group, Template: shape.Template, HugePages: shape.HugePages,
			Devices: slices.Sorted(slices.Values(shape.Devices)),
		},
		Disks: each(shape.Disks, func(disk restv1.Disk) model.Disk {
			return model.Disk{Pool: disk.Pool, Prefix: disk.DatasetPrefix, Selector: disk.Selector, Size: model.Bytes(disk.Size)}
		}),
	}
}

// toDemand is nil where no report stands.
func toDemand(report model.DemandReport) *restv1.Demand {
	if report.Ends.IsZero() {
		return nil
	}
	return &restv1.Demand{
		Machines: report.Machines, Since: optionalTime(report.Since), LapsesAt: report.Ends.UTC(),
		Shapes: each(report.Shapes, func(d model.ShapeDemand) restv1.ShapeDemand {
			return restv1.ShapeDemand{Host: d.Host, Shape: toShape(d.Shape), Count: d.Count}
		}),
		Replacement: toReplacement(report.Replacement), ReplacementObstacle: report.ReplacementObstacle,
	}
}

func toReplacement(r *model.Replacement) *restv1.Replacement {
	switch {
	case r == nil:
		return nil
	case r.Class != "":
		return &restv1.Replacement{Set: r.Set, Class: r.Class}
	default:
		return &restv1.Replacement{Set: r.Set, Host: r.Host, Shape: new(toShape(r.Shape))}
	}
}
