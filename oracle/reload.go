package oracle

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
)

// checkInterval is how often the configuration's files are looked at. A change
// must stand for one more, since a file that is half written can be valid.
const checkInterval = time.Second

func (s *Server) load() (config.Config, error) {
	s.stamp = stampOf(s.opts.ConfigFile, s.cfg.Files)
	cfg, err := config.Load(s.opts.ConfigFile, s.opts.Getenv)
	cfg.Ledger.Calendar = s.opts.Calendar
	if s.cfg.Files == nil {
		s.stamp = stampOf(s.opts.ConfigFile, cfg.Files)
	}
	return cfg, err
}

// adopt puts cfg in force, and its certificate on the listeners that already run.
func (s *Server) adopt(cfg config.Config) {
	if cfg.TLS != nil {
		s.certificate.Store(&cfg.TLS.Certificates[0])
		cfg.TLS.Certificates = nil
		cfg.TLS.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }
	}
	s.cfg = cfg
}

// stampOf changes with any of the files, also when Kubernetes swaps the link to one.
func stampOf(file string, named []string) string {
	var stamp strings.Builder
	for _, path := range append([]string{file}, named...) {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&stamp, path, info.ModTime().UnixNano(), info.Size())
		}
	}
	return stamp.String()
}

// reload leaves the configuration as it was if the new one is bad, or needs a restart.
func (s *Server) reload() error {
	cfg, err := s.load()
	if err == nil {
		err = s.cfg.CheckReload(cfg)
	}
	if err != nil {
		s.opts.Log.Error("the configuration file was refused, and the one before stays in force", "error", err)
		return err
	}
	s.adopt(cfg)
	s.opts.Log.Info("the configuration was reloaded")
	return nil
}

func (s *Server) reloadIfChanged() {
	if stampOf(s.opts.ConfigFile, s.cfg.Files) != s.stamp {
		_ = s.reload() // It has logged why.
	}
}

func (t *term) followConfig(ctx context.Context) {
	s := t.server
	for last := s.stamp; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.opts.Reload:
		case <-time.After(checkInterval):
			before := last
			if last = stampOf(s.opts.ConfigFile, s.cfg.Files); last == s.stamp || last != before {
				continue
			}
		}
		if err := s.reload(); err != nil {
			t.service.RejectConfig(err)
			continue
		}
		t.auth.Replace(s.cfg.Tokens)
		t.notifier.Configure(s.cfg.Receivers)
		t.service.Reconfigure(s.cfg.Ledger)
	}
}
