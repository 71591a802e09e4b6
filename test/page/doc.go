// Package page tests the oracle's page in real Chromium, against the real oracle and the simulators.
//
// The tests run one after another, since a browser takes a core. SCREENSHOTS names a directory for their pictures.
package page
