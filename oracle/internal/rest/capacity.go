package rest

import (
	"encoding/json"
	"net/http"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/quantity"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (s *server) GetCapacity(w http.ResponseWriter, r *http.Request, params restv1.GetCapacityParams) {
	s.answer(w, r, toCapacity(s.service.Capacity(given(params.Cluster))), nil)
}

func (s *server) GetClass(w http.ResponseWriter, r *http.Request, class string, params restv1.GetClassParams) {
	q := question{class, given(params.Cluster)}
	reply := s.cache.get(q)
	if !s.service.Holds(reply.validity) {
		fit, validity, err := s.service.ClassWithValidity(q.class, q.cluster)
		if err == nil {
			reply.body, err = json.Marshal(toFit(fit))
		}
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		reply = cachedReply{append(reply.body, '\n'), validity}
		s.cache.put(q, reply)
	}
	w.Header()["Content-Type"] = jsonType
	_, _ = w.Write(reply.body) // Only a caller that has left makes this fail.
}

func (s *server) GetFit(w http.ResponseWriter, r *http.Request, params restv1.GetFitParams) {
	shape, err := parseShape(params)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	fit, err := s.service.Fit(given(params.Host), shape, given(params.Cluster))
	s.answer(w, r, toFit(fit), err)
}

func (s *server) ListMachines(w http.ResponseWriter, r *http.Request) {
	s.answer(w, r, restv1.MachineList{Machines: each(s.service.Machines(), toMachine)}, nil)
}

func parseShape(params restv1.GetFitParams) (model.Shape, error) {
	memory, err := quantity.ParseSize(params.Memory)
	if err != nil {
		return model.Shape{}, invalid("memory: %s", err)
	}
	shape := model.Shape{CPUs: params.CPUs, Memory: model.Bytes(memory)}
	for _, text := range given(params.Disk) {
		size, err := quantity.ParseSize(text)
		if err != nil {
			return model.Shape{}, invalid("disk: %s", err)
		}
		shape.Disks = append(shape.Disks, model.Disk{Pool: given(params.Pool), Size: model.Bytes(size)})
	}
	if given(params.Pool) != "" && len(shape.Disks) == 0 {
		return model.Shape{}, invalid("pool is given but no disk: add one, such as disk=40Gi")
	}
	return shape, nil
}
