package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/headroom-oracle/headroom/internal/quantity"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// file is the configuration as it is written. A pointer tells a zero from a
// setting that is left out.
type file struct {
	Listen     string             `yaml:"listen"`
	GRPCListen string             `yaml:"grpcListen"`
	TLS        *tlsSection        `yaml:"tls"`
	Store      string             `yaml:"store"`
	MaxAge     *userfile.Duration `yaml:"maxAge"`
	Hosts      []hostSection      `yaml:"hosts"`
	Omni       *omniSection       `yaml:"omni"`
	ClassFiles []string           `yaml:"classFiles"`
	Tokens     []tokenSection     `yaml:"tokens"`

	RateLimit     *int                      `yaml:"rateLimit"`
	Timezone      string                    `yaml:"timezone"`
	Lead          *userfile.Duration        `yaml:"lead"`
	Clusters      map[string]clusterSection `yaml:"clusters"`
	OtherClusters otherClustersSection      `yaml:"otherClusters"`
	Freezes       []freezeSection           `yaml:"freezes"`
	Notifications []notificationSection     `yaml:"notifications"`
	PageURL       string                    `yaml:"pageURL"`
}

type tlsSection struct {
	CertFile string `yaml:"certFile"`
	KeyFile  string `yaml:"keyFile"`
}

type hostSection struct {
	Name        string `yaml:"name"`
	ProviderID  string `yaml:"providerID"`
	DefaultPool string `yaml:"defaultPool"`
	SpareNodes  int    `yaml:"spareNodes"`

	hypervisors.Sections `yaml:",inline"`

	Memory struct {
		ARCFloor      *portion            `yaml:"arcFloor"`
		SystemReserve *userfile.Size      `yaml:"systemReserve"`
		VMOverhead    *userfile.Size      `yaml:"vmOverhead"`
		Patience      *userfile.Duration  `yaml:"patience"`
		Shifts        []floorShiftSection `yaml:"shifts"`
	} `yaml:"memory"`
	CPU struct {
		Ratio *float64 `yaml:"ratio"`
	} `yaml:"cpu"`
	Disk struct {
		KeepFree *portion    `yaml:"keepFree"`
		Thin     *thinPolicy `yaml:"thin"`
	} `yaml:"disk"`
}

type floorShiftSection struct {
	WindowSection `yaml:",inline"`

	ARCFloor *portion `yaml:"arcFloor"`
}

type omniSection struct {
	Endpoint              string             `yaml:"endpoint"`
	ServiceAccountKeyFile string             `yaml:"serviceAccountKeyFile"`
	InsecureSkipVerify    bool               `yaml:"insecureSkipVerify"`
	Settle                *userfile.Duration `yaml:"settle"`
}

type tokenSection struct {
	Name      string   `yaml:"name"`
	TokenFile string   `yaml:"tokenFile"`
	Role      string   `yaml:"role"`
	Clusters  []string `yaml:"clusters"`
}

// portion is a size such as "32Gi" or a percentage such as "12.5%".
type portion model.Portion

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *portion) UnmarshalText(text []byte) error {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	if !isPercent {
		size, err := quantity.ParseSize(number)
		if err != nil {
			return fmt.Errorf("%w; a percentage such as 10%% works too", err)
		}
		p.Size = model.Bytes(size)
		return nil
	}
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if inRange := percent >= 0 && percent < 100; err != nil || !inRange {
		return fmt.Errorf("%.40q is not a percentage from 0 to under 100: write it like 12.5%%", text)
	}
	p.Percent = percent
	return nil
}

// thinPolicy says which sparse zvols are charged their growth: "vms" or "all".
type thinPolicy struct{ all bool }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *thinPolicy) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "vms":
		p.all = false
	case "all":
		p.all = true
	default:
		return fmt.Errorf("%.40q is not known: write vms to charge the growth of the thin volumes that VMs have, or all to charge every one", text)
	}
	return nil
}

func valueOr[T any](given *T, fallback T) T {
	if given == nil {
		return fallback
	}
	return *given
}
