// Package faults kills, pauses and starves real oracle processes.
package faults
