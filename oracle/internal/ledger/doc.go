// Package ledger joins the reservations, Omni's orders and the hosts' books, and says what fits.
//
// Its one rule: every machine is charged once, from the moment it is promised until it is seen to be gone.
// Where sources disagree or lag, a machine is charged twice for a moment rather than not at all.
//
// A [Ledger] takes changes, from one caller at a time. After each it has a new [State], which answers
// questions. A State never changes, so any number of readers can use it, for as long as they like, with no lock.
//
// The package does no I/O, reads no clock and starts no goroutine. Views and
// the current time go in; answers and changed reservations come out.
package ledger
