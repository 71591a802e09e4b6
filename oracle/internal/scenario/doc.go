// Package scenario holds tests that play days and weeks against the ledger, from real configuration files.
package scenario
