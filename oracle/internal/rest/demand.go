package rest

import (
	"net/http"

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
	lapsesAt, err := s.service.SetDemand(access.CallerFrom(r.Context()), cluster, demand)
	s.answer(w, r, restv1.DemandReceipt{LapsesAt: lapsesAt.UTC()}, err)
}

func fromShapeDemand(d restv1.ShapeDemand) model.ShapeDemand {
	return model.ShapeDemand{Host: d.Host, Count: d.Count, Shape: model.Shape{
		CPUs: d.Shape.CPUs, Memory: model.Bytes(d.Shape.Memory), MinMemory: model.Bytes(d.Shape.MinMemory),
		Disks: each(d.Shape.Disks, func(disk restv1.Disk) model.Disk {
			return model.Disk{Pool: disk.Pool, Prefix: disk.DatasetPrefix, Size: model.Bytes(disk.Size)}
		}),
	}}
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
	}
}
