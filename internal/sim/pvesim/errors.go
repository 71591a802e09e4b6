package pvesim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Proxmox uses these statuses when it cannot pass a call on to another node.
const (
	statusNoConnection = 595
	statusNoAnswer     = 596
)

// Error is a refusal by Proxmox.
type Error struct {
	Status  int
	Message string            // goes into the status line
	Params  map[string]string // what is wrong with each parameter
	InTask  bool              // the call itself succeeds, and the task that it starts fails
}

func (e *Error) Error() string {
	parts := []string{strconv.Itoa(e.Status), e.Message}
	for _, name := range slices.Sorted(maps.Keys(e.Params)) {
		parts = append(parts, name+": "+e.Params[name])
	}
	return strings.Join(parts, " ")
}

func failure(format string, args ...any) *Error {
	return &Error{Status: http.StatusInternalServerError, Message: fmt.Sprintf(format, args...)}
}

func taskFailure(format string, args ...any) *Error {
	err := failure(format, args...)
	err.InTask = true
	return err
}

func badParam(name, format string, args ...any) *Error {
	return &Error{
		Status:  http.StatusBadRequest,
		Message: "Parameter verification failed.",
		Params:  map[string]string{name: fmt.Sprintf(format, args...)},
	}
}

func forbidden(path, privilege string) *Error {
	return &Error{Status: http.StatusForbidden, Message: fmt.Sprintf("Permission check failed (%s, %s)", path, privilege)}
}

func unknownNode(name string) *Error {
	return failure("hostname lookup '%s' failed - failed to get address info for: %s: Name or service not known", name, name)
}

func unknownParam(name string) *Error {
	return badParam(name, "property is not defined in schema and the schema does not allow additional properties")
}
