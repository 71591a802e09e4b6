package nassim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	codeInvalidJSON    = -32700
	codeInvalidRequest = -32600
	codeUnknownMethod  = -32601
	codeInvalidParams  = -32602
	codeTooManyCalls   = -32000
	codeCallError      = -32001
)

var (
	validID = regexp.MustCompile(`^(null|-?\d+|".*")$`)

	// errNoMatch is the bare Python exception that a query with "get" raises.
	errNoMatch = errors.New("MatchNotFound()")
)

// row is a JSON object on its way to the wire.
type row = map[string]any

type params []json.RawMessage

// decode fills targets in order, and leaves those alone that the caller did not send.
func (p params) decode(targets ...any) error {
	if len(p) > len(targets) {
		return invalid("params", "Too many arguments (expected %d, found %d)", len(targets), len(p))
	}
	for i, raw := range p {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if err := decoder.Decode(targets[i]); err != nil {
			return invalid(fmt.Sprintf("params.%d", i), "%v", err)
		}
	}
	return nil
}

type call struct {
	id     json.RawMessage // nil: send no reply
	method string
	params params
}

// receive checks the envelope of one message and starts its call.
func (s *session) receive(message []byte) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(message, &members); err != nil || members == nil {
		s.reject(json.RawMessage("null"), codeInvalidJSON, "A message must be one JSON object; batches are not supported")
		return
	}
	c := call{id: members["id"]}
	rawParams, hasParams := members["params"]
	switch {
	case string(members["jsonrpc"]) != `"2.0"`:
		s.reject(c.id, codeInvalidRequest, "'jsonrpc' member must be exactly '2.0'")
	case c.id != nil && !validID.Match(c.id):
		s.reject(c.id, codeInvalidRequest, "'id' member must be of type null, string or number")
	case json.Unmarshal(members["method"], &c.method) != nil || c.method == "":
		s.reject(c.id, codeInvalidRequest, "'method' member must be of type string")
	case hasParams && (json.Unmarshal(rawParams, &c.params) != nil || c.params == nil):
		s.reject(c.id, codeInvalidRequest, "'params' member must be of type array")
	default:
		s.dispatch(c)
	}
}

func (s *session) dispatch(c call) {
	n := s.nas
	m, known := n.method(c.method)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.traffic.Calls[c.method]++
	switch {
	case !known:
		s.reject(c.id, codeUnknownMethod, "Method does not exist")
	case s.inFlight == callsInFlight:
		n.traffic.TooManyCalls++
		s.reject(c.id, codeTooManyCalls, fmt.Sprintf("Maximum number of concurrent calls (%d) has exceeded", callsInFlight))
	default:
		s.inFlight++
		n.traffic.MostConcurrent = max(n.traffic.MostConcurrent, s.inFlight)
		n.workers.Go(func() { s.serve(c, m) })
	}
}

func (s *session) serve(c call, m method) {
	s.slots <- struct{}{}
	fault, cleared := s.nas.faultFor(c.method)
	if fault.Hang {
		select {
		case <-cleared:
		case <-s.ctx.Done():
		}
	}
	result, err := s.run(c, m, fault)
	// The slot is free before the reply leaves, so a client that counts replies is never refused.
	<-s.slots
	s.nas.locked(func() { s.inFlight-- })

	switch {
	case c.id == nil:
	case fault.Frame != "":
		s.send([]byte(fault.Frame))
	case fault.Result != nil:
		s.sendJSON(row{"id": c.id, "result": fault.Result})
	case err != nil:
		s.sendJSON(row{"id": c.id, "error": errorObject(err)})
	default:
		s.sendJSON(row{"id": c.id, "result": result})
	}
}

func (s *session) run(c call, m method, fault Fault) (result any, err error) {
	if !s.sleep(fault.DelayBefore) {
		return nil, s.ctx.Err()
	}
	if fault.Before != nil {
		fault.Before()
	}
	s.nas.locked(func() {
		if err = s.authorize(c.method, m); err != nil {
			return
		}
		if fault.Err != nil {
			err = fault.Err
			return
		}
		result, err = m.handle(s, c.params)
	})
	if m.anonymous && !s.isLoggedIn() && (err != nil || strings.HasPrefix(c.method, "auth.")) {
		s.sleep(s.nas.cfg.LoginPenalty)
	}
	if fault.After != nil {
		fault.After()
	}
	s.sleep(fault.DelayAfter)
	return result, err
}

func (s *session) reject(id json.RawMessage, code int, message string) {
	if id != nil {
		s.sendJSON(row{"id": id, "error": row{"code": code, "message": message}})
	}
}

func errorObject(err error) row {
	code, message, class, errno := codeCallError, "Method call error", "MatchNotFound", EINVAL
	var extra [][]any
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Field != "" {
		code, message, class = codeInvalidParams, "Invalid params", "ValidationErrors"
		extra = [][]any{{refusal.Field, refusal.Reason, int(refusal.Errno)}}
	} else if ok {
		class, errno = "CallError", refusal.Errno
	}
	return row{"code": code, "message": message, "data": row{
		"error":   int(errno),
		"errname": errno.Error(),
		"reason":  err.Error(),
		"extra":   extra,
		"trace":   row{"class": class, "frames": []row{}, "formatted": "Traceback (most recent call last):\n" + class, "repr": class + "()"},
	}}
}
