package oracle

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/rest"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/snapshot"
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
	if err := change.applyTo(&file.Snapshot); err != nil {
		return nil, err
	}
	return rest.NewHandler(service.Replay(file.Snapshot), rest.Options{Auth: access.NewAuthenticator(nil, 0), Log: slog.Default()}), nil
}

func (w WhatIf) applyTo(s *ledger.Snapshot) error {
	cfg := config.Config{Ledger: s.Config}
	if w.ConfigFile != "" {
		var err error
		if cfg, err = config.LoadWithoutSecrets(w.ConfigFile); err != nil {
			return err
		}
		cfg.Ledger.Calendar = s.Config.Calendar
		s.Config = cfg.Ledger
	}
	tried, err := cfg.Dialects.LoadFiles(w.ClassFiles...)
	for _, class := range tried {
		if slices.ContainsFunc(s.Config.Hosts, func(h ledger.HostConfig) bool { return h.Declared && h.ProviderID == class.ProviderID }) && w.ConfigFile == "" {
			return fmt.Errorf("class %s is for a declared host: give --config too, which says how to read it", class.Name)
		}
		s.Config.Classes = append(s.Config.Classes, class)
		if s.Omni != nil {
			s.Omni.Classes = slices.DeleteFunc(s.Omni.Classes, func(c ledger.Class) bool { return c.Name == class.Name })
		}
	}
	return err
}

// Anonymize returns a snapshot with its names replaced, and what each class is now called.
func Anonymize(text []byte) (anonymous []byte, classes map[string]string, err error) {
	file, err := snapshot.Decode(text)
	if err != nil {
		return nil, nil, err
	}
	classes = map[string]string{}
	for _, fit := range ledger.Restore(file.Snapshot).Capacity("", file.At).Classes {
		classes[fit.Class] = ""
	}
	rename := file.Anonymize()
	for class := range classes {
		classes[class] = rename(class)
	}
	anonymous, err = json.MarshalIndent(file, "", " ")
	return append(anonymous, '\n'), classes, err
}
