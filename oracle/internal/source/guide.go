package source

import "strings"

// Guided is a Section that variables alone can describe, and so `headroom init` can write.
// Its keys include url, caFile, fingerprint and insecureSkipVerify, and its Host is a remote.Host.
type Guided interface {
	Guide() Guide
}

// Guide has the words for setting up one kind of host.
type Guide struct {
	// Key is the section's, which the list of hypervisors fills in. It starts the names of the variables and flags.
	Key     string
	Product string
	// HostName and ProviderID are the usual ones.
	HostName, ProviderID string
	// Secret is what the login's secret is called, such as "token". The section's key for its file is then tokenFile.
	Secret string
	// HowToLogIn and HowToCompare tell a person how to make that secret, and where to find the certificate's fingerprint.
	HowToLogIn, HowToCompare string
}

// Variable names one of the host's variables, such as PROXMOX_HOST for "host".
func (g Guide) Variable(name string) string { return strings.ToUpper(g.Key + "_" + name) }
