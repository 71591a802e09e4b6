package rpc

import (
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// statusOf returns the status for nil, a refusal or a status error.
func statusOf(err error) (*status.Status, bool) {
	refusal, ok := errors.AsType[*ledger.Refusal](err)
	if !ok {
		return status.FromError(err)
	}
	detail := &headroomv1.Refusal{Code: string(refusal.Code), ReservationId: refusal.Reservation}
	if refusal.Fit != nil {
		detail.Fit = toFit(*refusal.Fit)
	}
	detailed, err := status.New(codeOf(refusal.Code), refusal.Message).WithDetails(detail)
	return detailed, err == nil
}

func codeOf(code ledger.Code) codes.Code {
	switch code {
	case ledger.CodeInvalid, ledger.CodeKeyReused:
		return codes.InvalidArgument
	case access.CodeUnauthenticated:
		return codes.Unauthenticated
	case ledger.CodeForbidden:
		return codes.PermissionDenied
	case ledger.CodeNotFound:
		return codes.NotFound
	case ledger.CodeNoRoom, ledger.CodeTooMany:
		return codes.ResourceExhausted
	case ledger.CodeConflict, ledger.CodeGone:
		return codes.FailedPrecondition
	case ledger.CodeStale, ledger.CodeStore, ledger.CodeStandby:
		return codes.Unavailable
	default:
		return codes.Internal
	}
}
