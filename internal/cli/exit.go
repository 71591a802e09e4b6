package cli

import (
	"errors"
	"fmt"
)

// The exit codes of every program. A program's own codes start at 3.
const (
	ExitOK      = 0
	ExitFailure = 1
	ExitUsage   = 2
)

type exitError struct {
	error
	code int
}

func (e *exitError) Unwrap() error { return e.error }

// WithCode returns err, which must not be nil, with the exit code it causes.
func WithCode(code int, err error) error {
	return &exitError{error: err, code: code}
}

// Usagef formats an error that causes ExitUsage.
func Usagef(format string, args ...any) error {
	return WithCode(ExitUsage, fmt.Errorf(format, args...))
}

// Code is the exit code that a command's error causes: the first one given by
// WithCode in its tree, or else ExitFailure.
func Code(err error) int {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	if err != nil {
		return ExitFailure
	}
	return ExitOK
}
