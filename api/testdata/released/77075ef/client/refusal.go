package client

import (
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// Code says why the oracle refused. The list is open.
type Code string

const (
	// CodeInvalid means that the request is malformed.
	CodeInvalid Code = "invalid"
	// CodeUnauthenticated means that the token is missing or unknown.
	CodeUnauthenticated Code = "unauthenticated"
	// CodeForbidden means that the token does not allow the call.
	CodeForbidden Code = "forbidden"
	// CodeNotFound means that there is no such class, host or reservation.
	CodeNotFound Code = "not-found"
	// CodeNoRoom means that fewer machines fit than the caller will take.
	CodeNoRoom Code = "no-room"
	// CodeConflict means that a name is taken, or the reservation cannot be renewed.
	CodeConflict Code = "conflict"
	// CodeGone means that the reservation was released or has expired.
	CodeGone Code = "gone"
	// CodeKeyReused means that the idempotency key came with another request before.
	CodeKeyReused Code = "key-reused"
	// CodeTooMany means that one of the oracle's stated limits was reached.
	CodeTooMany Code = "too-many"
	// CodeStale means that a view is too old to grant on.
	CodeStale Code = "stale"
	// CodeStandby means that another oracle leads.
	CodeStandby Code = "standby"
	// CodeStore means that the oracle could not read or write its store.
	CodeStore Code = "store"
)

// Refusal is the oracle's "no". Find it with errors.As.
type Refusal struct {
	Code Code
	// Message gives the cause and the next step.
	Message string
	// Fits, LimitedBy and Reason are set with CodeNoRoom and CodeStale.
	Fits      int
	LimitedBy string
	Reason    string
	// ReservationID names the reservation concerned, if there is one.
	ReservationID string

	status *status.Status
}

func (r *Refusal) Error() string { return r.Message }

// GRPCStatus returns the status that the refusal arrived as.
func (r *Refusal) GRPCStatus() *status.Status { return r.status }

// typed turns a status that carries a refusal into a *Refusal, and returns any
// other error, io.EOF included, as it is.
func typed(err error) error {
	arrived := status.Convert(err)
	for _, detail := range arrived.Details() {
		if refusal, ok := detail.(*headroomv1.Refusal); ok {
			return &Refusal{
				Code:          Code(refusal.GetCode()),
				Message:       arrived.Message(),
				Fits:          int(refusal.GetFit().GetFits()),
				LimitedBy:     refusal.GetFit().GetLimitedBy(),
				Reason:        refusal.GetFit().GetReason(),
				ReservationID: refusal.GetReservationId(),
				status:        arrived,
			}
		}
	}
	return err
}
