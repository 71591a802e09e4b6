package main

import "github.com/headroom-oracle/headroom/internal/cli"

// The exit codes beyond those of package cli.
const (
	exitNoRoom      = 3
	exitUnavailable = 4
	exitDenied      = 5
	exitNotFound    = 6
	exitConflict    = 7
)

const exitCodeHelp = `Exit codes:
  0  done
  1  any other failure
  2  wrong usage, or an invalid request
  3  no room
  4  the oracle is stale, unreachable or busy: try again later
  5  the token is missing, wrong or not allowed to do this
  6  no such class, reservation or claim
  7  the reservation or claim has ended, or its name or idempotency key is taken`

// exitCodeOf maps the code of a restv1.Problem.
func exitCodeOf(problemCode string) int {
	switch problemCode {
	case "invalid", "too-large":
		return cli.ExitUsage
	case "no-room":
		return exitNoRoom
	case "stale", "not-ready", "store", "standby", "too-many":
		return exitUnavailable
	case "unauthenticated", "forbidden":
		return exitDenied
	case "not-found":
		return exitNotFound
	case "conflict", "gone", "key-reused":
		return exitConflict
	}
	return cli.ExitFailure
}
