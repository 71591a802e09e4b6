package model

import "fmt"

// Code classifies a Refusal. Codes are part of the API.
type Code string

// Why a call is refused.
const (
	// CodeInvalid: the request is malformed.
	CodeInvalid Code = "invalid"
	// CodeNotFound: there is no such class, host or reservation.
	CodeNotFound Code = "not-found"
	// CodeNoRoom: fewer machines fit than the caller will take.
	CodeNoRoom Code = "no-room"
	// CodeStale: a view is too old to grant on.
	CodeStale Code = "stale"
	// CodeConflict: a name is taken, or this reservation cannot be renewed.
	CodeConflict Code = "conflict"
	// CodeGone: the reservation was released or has expired.
	CodeGone Code = "gone"
	// CodeTooMany: a stated limit was reached.
	CodeTooMany Code = "too-many"
	// CodeForbidden: the caller's token does not allow this.
	CodeForbidden Code = "forbidden"
	// CodeKeyReused: the idempotency key came with another request before.
	CodeKeyReused Code = "key-reused"
	// CodeStandby: another oracle leads.
	CodeStandby Code = "standby"
	// CodeStore: the store could not be read or written.
	CodeStore Code = "store"
)

// Refusal is a "no" with its cause and, in Message, the next step.
type Refusal struct {
	Code    Code
	Message string
	// Fit is set with CodeNoRoom and CodeStale.
	Fit *Fit
	// Reservation is the ID of the reservation in the way, if there is one.
	Reservation string
}

func (r *Refusal) Error() string { return r.Message }

// Refuse formats a Refusal.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// About names the reservation that the refusal concerns.
func (r *Refusal) About(id string) *Refusal {
	r.Reservation = id
	return r
}

// RefuseForStore is the refusal of a change that could not be stored.
func RefuseForStore(cause error) *Refusal {
	return Refuse(CodeStore, "the store is unavailable, so try again later: %v", cause)
}
