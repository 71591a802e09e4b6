// Package faults holds a deterministic simulation of the real ledger and the real fleet, on a fake clock,
// between models of Omni, a host and Kubernetes. Every view lags on its own, and every part fails.
//
// The world judges by arithmetic of its own, and takes no bound from the code that it judges.
package faults
