package nassim

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"
)

const realtime = "reporting.realtime"

type subscription struct {
	name string // as subscribed, arguments included
	end  context.CancelFunc
}

type event struct {
	Msg        string `json:"msg"`
	Collection string `json:"collection"`
	ID         any    `json:"id,omitempty"`
	Fields     row    `json:"fields,omitempty"`
}

func (s *session) subscribe(p params) (any, error) {
	var name string
	if err := p.decode(&name); err != nil {
		return nil, err
	}
	collection, arguments, _ := strings.Cut(name, ":")
	role := ReportingRead
	if collection != realtime {
		m, _ := s.nas.hostMethod(collection)
		role = cmp.Or(m.role, ReadonlyAdmin)
	}
	if err := s.require(role); err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(s.ctx)
	id := uuid.NewString()
	s.subscriptions[id] = subscription{name: name, end: end}
	if collection == realtime && s.nas.recording == nil {
		s.nas.workers.Go(func() { s.sampleRealtime(ctx, name, arguments) })
	}
	return id, nil
}

func (s *session) unsubscribe(p params) (any, error) {
	var id string
	err := p.decode(&id)
	if sub, ok := s.subscriptions[id]; ok {
		sub.end()
		delete(s.subscriptions, id)
	}
	return nil, err
}

func (s *session) sampleRealtime(ctx context.Context, name, arguments string) {
	n := s.nas
	options := struct {
		Interval int `json:"interval"`
	}{Interval: 2}
	if json.Unmarshal([]byte(cmp.Or(arguments, "{}")), &options) != nil || options.Interval < 2 {
		failure := errorObject(invalid("interval", "Input should be a whole number from 2 up"))["data"]
		s.sendJSON(row{"method": "notify_unsubscribed", "params": row{"collection": name, "error": failure}})
		return
	}
	// Netdata collects every 2 seconds, so a sample is up to that old when it is sent.
	interval := cmp.Or(n.cfg.RealtimeInterval, time.Duration(options.Interval)*time.Second)
	age := min(2*time.Second, interval/2)
	for wait := time.Duration(0); ; wait = age {
		var sample row
		n.locked(func() { sample = n.realtimeSample() })
		if !s.sleep(wait) {
			return
		}
		n.locked(func() {
			if ctx.Err() == nil && sample != nil {
				s.notify(event{Msg: "added", Collection: name, Fields: sample})
			}
		})
		if !s.sleep(interval-age) || ctx.Err() != nil {
			return
		}
	}
}

// realtimeSample is nil where the host sends none.
func (n *NAS) realtimeSample() row {
	switch {
	case n.faults.netdataDown && n.cfg.Release == Release2504:
		return row{"failed_to_connect": true}
	case n.faults.netdataDown:
		return nil
	}
	memory := row{
		"arc_size":                  n.arcSize(),
		"arc_free_memory":           n.freeMemory(),
		"arc_available_memory":      n.freeMemory() - n.cfg.KeptFree,
		"physical_memory_total":     n.cfg.Memory,
		"physical_memory_available": n.memAvailable(),
	}
	if n.faults.realtimeZero {
		for key := range memory {
			memory[key] = 0
		}
	}
	return row{"memory": memory, "cpu": row{"cpu": row{"usage": 3, "temp": nil}}, "disks": row{}, "interfaces": row{}, "zfs": row{}}
}

func (s *session) notify(e event) {
	if !s.nas.faults.dropEvents {
		s.sendJSON(row{"method": "collection_update", "params": e})
	}
}

// publish tells each subscriber of a collection once. The host must be locked.
func (n *NAS) publish(e event) {
	for s := range n.sessions {
		for _, sub := range s.subscriptions {
			if sub.name == e.Collection || sub.name == "*" {
				s.notify(e)
				break
			}
		}
	}
}

// publishLifecycle tells of a start, stop, suspend or resume. On 25.x these come from libvirt,
// without devices and in libvirt's words.
func (n *NAS) publishLifecycle(vm *VM) {
	if n.faults.libvirtDown {
		return
	}
	fields := n.vmRow(vm)
	if n.cfg.Release != Release26 {
		delete(fields, "devices")
		if vm.State == Stopped {
			fields["status"] = row{"state": "SHUTOFF", "pid": nil, "domain_state": "SHUTOFF"}
		}
	}
	n.publish(event{Msg: "changed", Collection: "vm.query", ID: vm.ID, Fields: fields})
}

func (n *NAS) publishDataset(msg string, d *dataset) {
	if len(n.sessions) > 0 && !hidden(d.name) {
		n.publish(event{Msg: msg, Collection: "pool.dataset.query", ID: d.name, Fields: n.datasetRow(d)})
	}
}
