package nassim

import (
	"errors"
	"fmt"
)

// ErrDown is what every change gets between Down and Up.
var ErrDown = errors.New("TrueNAS is unreachable")

// Errno is an error number of the TrueNAS middleware. Match one with errors.Is.
type Errno int

// The numbers are Linux's, whatever the simulator runs on, and one of the middleware's own.
const (
	ENOENT            Errno = 2
	ENOMEM            Errno = 12
	EACCES            Errno = 13
	EFAULT            Errno = 14
	EBUSY             Errno = 16
	EEXIST            Errno = 17
	EINVAL            Errno = 22
	ENOSPC            Errno = 28
	ENOTAUTHENTICATED Errno = 207
)

func (e Errno) Error() string {
	names := map[Errno]string{
		ENOENT: "ENOENT", ENOMEM: "ENOMEM", EACCES: "EACCES", EFAULT: "EFAULT", EBUSY: "EBUSY",
		EEXIST: "EEXIST", EINVAL: "EINVAL", ENOSPC: "ENOSPC", ENOTAUTHENTICATED: "ENOTAUTHENTICATED",
	}
	if name, ok := names[e]; ok {
		return name
	}
	return "EUNKNOWN"
}

// Error is a refusal by TrueNAS. With a Field it is a validation error.
type Error struct {
	Errno  Errno
	Field  string
	Reason string
}

func (e *Error) Error() string {
	if e.Field != "" {
		return fmt.Sprintf("[%s] %s: %s", e.Errno, e.Field, e.Reason)
	}
	return fmt.Sprintf("[%s] %s", e.Errno, e.Reason)
}

func (e *Error) Unwrap() error { return e.Errno }

func refuse(errno Errno, format string, args ...any) *Error {
	return &Error{Errno: errno, Reason: fmt.Sprintf(format, args...)}
}

func invalid(field, format string, args ...any) *Error {
	return &Error{Errno: EINVAL, Field: field, Reason: fmt.Sprintf(format, args...)}
}
