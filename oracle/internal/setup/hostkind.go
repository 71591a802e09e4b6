package setup

import (
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

// hostKind is the hypervisor that one run of init sets up.
type hostKind struct {
	source.Guide
	// address and secret are variables.
	address, secret string
	secretFlag      string
	// needsSecret says what to give with that flag.
	needsSecret string
}

var trueNAS = hostKind{
	Guide: source.Guide{
		Key: "truenas", Product: "TrueNAS", HostName: "nas", ProviderID: "truenas", Secret: "API key",
		HowToLogIn:   "In TrueNAS, add a user whose only role is Readonly Admin, and create an API key for it.",
		HowToCompare: "run this on the NAS:\n  openssl x509 -noout -fingerprint -sha256 -in /etc/certificates/truenas_default.crt",
	},
	address: "TRUENAS_HOST", secret: "TRUENAS_API_KEY", secretFlag: "--truenas-key-file",
	needsSecret: "a file with the API key of a user whose only role is Readonly Admin",
}

// kindOf is the hypervisor whose address is given, or else TrueNAS.
func kindOf(getenv func(string) string) hostKind {
	guide, isGiven := config.GuidedByVariables(getenv)
	if !isGiven {
		return trueNAS
	}
	return hostKind{
		Guide: guide, address: guide.Variable("host"), secret: guide.Variable(guide.Secret), secretFlag: "--" + guide.Key + "-" + guide.Secret + "-file",
		needsSecret: "a file with the " + guide.Secret + ". " + guide.HowToLogIn,
	}
}

func (k hostKind) isTrueNAS() bool { return k.Key == trueNAS.Key }

func (k hostKind) fingerprint() string { return k.Variable("fingerprint") }

func (k hostKind) addressLabel() string { return k.Product + "'s address" }

func (k hostKind) secretLabel() string { return k.Product + "'s " + k.Secret }
