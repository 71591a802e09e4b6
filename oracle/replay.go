package oracle

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/rest"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/snapshot"
	"github.com/headroom-oracle/headroom/oracle/internal/source/classes"
)

// WhatIf is a change to try on a snapshot.
type WhatIf struct {
	// ConfigFile replaces the configuration. The secrets that it names are not read.
	ConfigFile string
	// ClassFiles add classes, or replace those of the same name, even Omni's.
	ClassFiles []string
}

// Replay answers REST's questions from a snapshot, as of its time. It has no store, and takes no changes.
func Replay(text []byte, change WhatIf) (http.Handler, error) {
	file, err := snapshot.Decode(text)
	if err != nil {
		return nil, err
	}
	seen := file.Snapshot()
	if err := change.applyTo(&seen); err != nil {
		return nil, err
	}
	return rest.NewHandler(service.Replay(seen), rest.Options{Auth: access.NewAuthenticator(nil, 0), Log: slog.Default()}), nil
}

func (w WhatIf) applyTo(s *model.Snapshot) error {
	cfg := config.Config{Platforms: classes.Platforms{Default: hypervisors.Platform(hypervisors.Default)}}
	if w.ConfigFile != "" {
		var err error
		if cfg, err = config.LoadWithoutSecrets(w.ConfigFile); err != nil {
			return err
		}
		cfg.Ledger.Calendar = s.Config.Calendar
		s.Config = cfg.Ledger
		s.Lasting = presentUse(*s)
	}
	tried, err := cfg.Platforms.LoadFiles(w.ClassFiles...)
	for _, class := range tried {
		if other := otherPlatform(s.Config.Hosts, class.ProviderID); other != "" && w.ConfigFile == "" {
			return fmt.Errorf("class %s is for a %s host: give --config too, which says how to read it", class.Name, other)
		}
		s.Config.Classes = append(s.Config.Classes, class)
		if s.Omni != nil {
			s.Omni.Classes = slices.DeleteFunc(s.Omni.Classes, func(c model.Class) bool { return c.Name == class.Name })
		}
	}
	return err
}

// presentUse is each host's use of memory as if it had outlasted the patience.
// What the snapshot records may be under another systemReserve, and is missing if its oracle is older or has only just started.
func presentUse(s model.Snapshot) map[string]model.LastingUse {
	s.Config.Hosts = slices.Clone(s.Config.Hosts)
	for i := range s.Config.Hosts {
		s.Config.Hosts[i].Patience = 0
	}
	impatient := ledger.Restore(s, hypervisors.Platform)
	for name, view := range s.Hosts {
		impatient.ObserveHost(name, view)
	}
	return impatient.Snapshot(s.At).Lasting
}

// otherPlatform names the platform of a provider's host, unless that is the default one.
func otherPlatform(hosts []model.HostConfig, providerID string) string {
	for _, host := range hosts {
		if host.ProviderID == providerID && host.Platform != hypervisors.Default {
			return host.Platform
		}
	}
	return ""
}

// Anonymize returns a snapshot with its names replaced, and what each class is now called.
func Anonymize(text []byte) (anonymous []byte, classNames map[string]string, err error) {
	file, err := snapshot.Decode(text)
	if err != nil {
		return nil, nil, err
	}
	classNames = map[string]string{}
	for _, fit := range ledger.Restore(file.Snapshot(), hypervisors.Platform).Capacity("", file.At).Classes {
		classNames[fit.Class] = ""
	}
	rename := file.Anonymize()
	for class := range classNames {
		classNames[class] = rename(class)
	}
	anonymous, err = json.MarshalIndent(file, "", " ")
	return append(anonymous, '\n'), classNames, err
}
