package setup

import (
	"crypto/rand"
	"path"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/doctor"
)

// oracleLayout is what headroom.yaml is written from.
type oracleLayout struct {
	Host hostLayout
	// Omni is nil without one.
	Omni *omniconn.Config
	// Clusters holds each cluster's workers by class.
	Clusters map[string]map[string]int
	// App is nil for the oracle alone.
	App *appLayout
}

// hostLayout is what one entry of `hosts` is written from.
type hostLayout struct {
	doctor.Suggestion
	Kind hostKind
	// FileStem starts the names of the host's key and CA file.
	FileStem string
}

func newOracleLayout(cfg config.Config, kind hostKind, host doctor.Suggestion) oracleLayout {
	layout := oracleLayout{Host: hostLayout{host, kind, kind.Key}, Omni: cfg.Omni, Clusters: map[string]map[string]int{}}
	for _, set := range host.Omni.Sets {
		if !config.IsPlainName(set.Cluster) {
			continue
		}
		if layout.Clusters[set.Cluster] == nil {
			layout.Clusters[set.Cluster] = map[string]int{}
		}
		if !set.ControlPlane && set.Class != "" {
			layout.Clusters[set.Cluster][set.Class] += set.Count
		}
	}
	return layout
}

// addFiles adds headroom.yaml, the keys that it names, and the admin's token.
func (l oracleLayout) addFiles(f *folder, dir string) {
	f.addPrivate(path.Join(dir, configName), render("headroom.yaml", l))
	f.addSecret(path.Join(dir, "admin.token"), newToken())
	l.Host.addFiles(f, dir)
	if l.Omni != nil {
		f.addSecret(path.Join(dir, "omni-reader.key"), omniconn.BareKey(l.Omni.ServiceAccountKey))
	}
}

// Entry is the host's lines under `hosts`.
func (h hostLayout) Entry() string {
	if h.Kind.isTrueNAS() {
		return render("host.yaml", h)
	}
	return render("nodes-host.yaml", h)
}

// SecretFile is the name of the file with the host's key or token.
func (h hostLayout) SecretFile() string {
	if h.Kind.isTrueNAS() {
		return h.FileStem + ".key"
	}
	return h.FileStem + "." + h.Kind.Secret
}

func (h hostLayout) addFiles(f *folder, dir string) {
	f.addSecret(path.Join(dir, h.SecretFile()), h.Login.Secret)
	if h.Login.CAPEM != "" {
		f.addPrivate(path.Join(dir, h.FileStem+"-ca.pem"), h.Login.CAPEM)
	}
}

func newToken() string { return rand.Text() + rand.Text() }
