package oracle

import (
	"context"
	"crypto/tls"
	"maps"
	"time"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
)

// checkInterval is how often the configuration's files are looked at. A change
// must stand for one more, since a file that is half written can be valid.
const checkInterval = time.Second

// load reads the configuration. From then on the files that it names are
// watched, even if it is bad, and so are those of the one in force.
func (s *Server) load() (config.Config, error) {
	s.watched = statesOf(s.cfg.Files)
	cfg, err := config.Load(s.opts.ConfigFile, s.opts.Getenv)
	maps.Copy(s.watched, cfg.Files)
	cfg.Ledger.Calendar = s.opts.Calendar
	return cfg, err
}

// adopt puts cfg in force, and its certificate on the listeners that already run.
func (s *Server) adopt(cfg config.Config) {
	if cfg.TLS != nil {
		s.certificate.Store(&cfg.TLS.Certificates[0])
		cfg.TLS.Certificates = nil
		cfg.TLS.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }
	}
	s.storeLocation.Offer(cfg.Store)
	s.cfg = cfg
}

// statesOf returns the present state of each of the files, by path.
func statesOf(files map[string]string) map[string]string {
	states := make(map[string]string, len(files))
	for path := range files {
		states[path] = userfile.State(path)
	}
	return states
}

// reload leaves the configuration as it was if the new one is bad, or needs a restart. It sets refusal.
func (s *Server) reload() {
	cfg, err := s.load()
	if err == nil {
		err = s.cfg.CheckReload(cfg)
	}
	if err == nil {
		err = s.checkCertificate(cfg.TLS)
	}
	if s.refusal = err; err != nil {
		s.opts.Log.Error("the configuration file was refused, and the one before stays in force", "error", err)
		return
	}
	s.adopt(cfg)
	s.watched = cfg.Files
	s.opts.Log.Info("the configuration was reloaded")
}

// reloadIfChanged is for a standby that is about to lead.
func (s *Server) reloadIfChanged() {
	if !maps.Equal(statesOf(s.watched), s.watched) {
		s.reload()
	}
}

// hasSettledChange looks at the files. It says whether they have changed, and are as they were at the last look.
func (s *Server) hasSettledChange() bool {
	before := s.lastLook
	s.lastLook = statesOf(s.watched)
	return !maps.Equal(s.lastLook, s.watched) && maps.Equal(s.lastLook, before)
}

func (t *term) followConfig(ctx context.Context) {
	s := t.server
	if s.refusal != nil {
		t.service.RejectConfig(s.refusal)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.opts.Reload:
		case <-time.After(checkInterval):
			if !s.hasSettledChange() {
				continue
			}
		}
		if s.reload(); s.refusal != nil {
			t.service.RejectConfig(s.refusal)
			continue
		}
		t.auth.Replace(s.cfg.Tokens)
		t.notifier.Configure(s.cfg.Receivers)
		t.sources.renew(s.cfg)
		t.service.Reconfigure(s.cfg.Ledger)
	}
}
