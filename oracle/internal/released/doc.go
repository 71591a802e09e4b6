// Package released has only tests. They hold today's code to what each release
// wrote and read: its stores, snapshots and configuration files.
//
// Each folder of testdata is one release, recorded by that release's own code.
// CONTRIBUTING.md says how to add one.
package released
