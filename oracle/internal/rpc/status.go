package rpc

import (
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// statusOf returns the status for nil, a refusal or a status error.
func statusOf(err error) (*status.Status, bool) {
	refusal, ok := errors.AsType[*model.Refusal](err)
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

func codeOf(code model.Code) codes.Code {
	switch code {
	case model.CodeInvalid, model.CodeKeyReused:
		return codes.InvalidArgument
	case access.CodeUnauthenticated:
		return codes.Unauthenticated
	case model.CodeForbidden:
		return codes.PermissionDenied
	case model.CodeNotFound:
		return codes.NotFound
	case model.CodeNoRoom, model.CodeTooMany:
		return codes.ResourceExhausted
	case model.CodeConflict, model.CodeGone:
		return codes.FailedPrecondition
	case model.CodeStale, model.CodeStore, model.CodeStandby:
		return codes.Unavailable
	default:
		return codes.Internal
	}
}
