// Package ledger holds all of Headroom's arithmetic and policy.
//
// Its one rule: every machine is charged once, from the moment it is promised
// until it is seen to be gone. Where sources disagree or lag, a machine is
// charged twice for a moment rather than not at all.
//
// The package does no I/O, reads no clock and starts no goroutine. Views and
// the current time go in; answers and changed reservations come out.
package ledger
