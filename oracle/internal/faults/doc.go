// Package faults holds a deterministic simulation of the real ledger and the real fleet, on a
// fake clock, between a model of Omni and of a host. Every view lags on its own, and every part fails.
package faults
