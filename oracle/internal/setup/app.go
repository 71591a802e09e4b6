package setup

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/loopback"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/oracle/internal/doctor"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The directories of an app. Each container mounts the programs and its own, so the oracle never sees the Operator key.
const (
	programDir = "bin"
	oracleDir  = "oracle"
	storeDir   = "data"
	adapterDir = "adapter"
)

const (
	// appsUser is the user and the group as which TrueNAS runs apps.
	appsUser = 568
	// appMemory is enough for the oracle, and an adapter with several clusters.
	appMemory = model.GiB
)

// AppOptions describe the TrueNAS app.
type AppOptions struct {
	// NASDir is where the folder will be on the NAS. Empty means where it is written, if that is in one of the host's pools.
	NASDir string
	// Programs is a directory with the Linux programs. Empty means beside the one that runs.
	Programs string
	// Arch is the NAS's, as Go names it.
	Arch                        string
	Port, GRPCPort, AdapterPort uint16
	// IsGiven says that the user has set one of the above.
	IsGiven bool
}

func (o AppOptions) check() error {
	switch {
	case min(o.Port, o.GRPCPort, o.AdapterPort) < 1024:
		return cli.Usagef("the app does not run as root: give ports from 1024 up")
	case o.Port == o.GRPCPort || o.Port == o.AdapterPort || o.GRPCPort == o.AdapterPort:
		return cli.Usagef("--port, --grpc-port and --adapter-port must differ")
	case o.NASDir != "" && !path.IsAbs(o.NASDir):
		return cli.Usagef("--nas-dir %q is no absolute path: write it like /mnt/tank/headroom", o.NASDir)
	}
	return nil
}

// appLayout is what the app's files and the remaining steps are written from.
type appLayout struct {
	AppOptions
	// Dir is the folder on this computer.
	Dir  string
	Omni *omniconn.Config
	// NASName is how other computers reach the NAS.
	NASName string
	// IsInPlace says that the folder needs no copying, and IsOwned that it is the apps user's already.
	IsInPlace, IsOwned bool
}

// PageURL is the address of the oracle's page.
func (l appLayout) PageURL() string {
	return "https://" + net.JoinHostPort(l.NASName, strconv.Itoa(int(l.Port)))
}

// OnNAS is the path of a part of the folder on the NAS.
func (l appLayout) OnNAS(name string) string { return path.Join(l.NASDir, name) }

func (j *job) initApp(ctx context.Context) (Result, error) {
	// What can fail without a key comes first, so that nobody pastes three keys in vain.
	if err := j.App.check(); err != nil {
		return Result{}, err
	}
	if _, err := os.Stat(filepath.Join(j.Dir, configName)); err == nil {
		return Result{}, fmt.Errorf("%s is an oracle's directory, which must not hold the Operator key: name another", j.Dir)
	}
	var f folder
	if err := addPrograms(&f, j.App); err != nil {
		return Result{}, err
	}
	for _, dir := range []string{oracleDir, storeDir, adapterDir} {
		f.add(dir, privateDir, nil)
	}
	if _, err := f.missing(j.Dir); err != nil {
		return Result{}, err
	}

	operator, err := j.completeApp(ctx)
	if err != nil {
		return Result{}, err
	}
	cfg, sighting, err := j.sight(ctx, nil)
	if err != nil {
		return Result{}, err
	}
	host, err := j.suggest(sighting, hostWishes{newApps: appMemory})
	if err != nil {
		return Result{}, err
	}
	oracle := newOracleLayout(cfg, j.kind, host)
	if oracle.App, err = j.placeApp(host, cfg.Omni); err != nil {
		return Result{}, err
	}
	if err := j.addAppFiles(ctx, &f, oracle, operator); err != nil {
		return Result{}, err
	}
	var user *owner
	if oracle.App.IsOwned {
		user = &owner{appsUser, appsUser}
	}
	if err := f.write(j.Dir, user); err != nil {
		return Result{}, err
	}
	return Result{j.warnings, render("app-steps", oracle)}, nil
}

// completeApp gathers the addresses and the three keys. It returns the Operator's.
func (j *job) completeApp(ctx context.Context) (string, error) {
	if err := j.completeHost(); err != nil {
		return "", err
	}
	if err := j.completeEndpoint(); err != nil {
		return "", err
	}
	if _, err := j.omniKey(ctx, omniconn.Reader); err != nil {
		return "", err
	}
	return j.omniKey(ctx, omniconn.Operator)
}

// placeApp works out where the folder will be, since a pasted Compose file has no directory of its own.
func (j *job) placeApp(host doctor.Suggestion, omni *omniconn.Config) (*appLayout, error) {
	dir, err := filepath.Abs(j.Dir)
	if err != nil {
		return nil, err
	}
	l := &appLayout{AppOptions: j.App, Dir: dir, Omni: omni, NASName: hostnameOf(host.Login.URL)}
	if l.NASDir == "" {
		l.NASDir = path.Join("/mnt", host.Host.DefaultPool, "headroom")
		for _, pool := range host.View.Pools {
			if strings.HasPrefix(dir+"/", "/mnt/"+pool.Name+"/") {
				l.NASDir = dir
			}
		}
	}
	if l.NASDir = path.Clean(l.NASDir); cli.Printable(l.NASDir) != l.NASDir {
		return nil, fmt.Errorf("%q has characters that cannot be pasted: choose a plainer name", l.NASDir)
	}
	l.IsInPlace = l.NASDir == dir
	l.IsOwned = l.IsInPlace && os.Geteuid() == 0

	for _, name := range slices.Compact([]string{l.NASName, hostnameOf(omni.Endpoint)}) {
		switch {
		case strings.HasSuffix(name, ".local"):
			j.warn("app", "a container cannot look up %s by multicast DNS: unless your DNS server knows that name, use another or an IP address", name)
		case loopback.IsHost(name) && !l.IsInPlace:
			j.warn("app", "to the app, %s will mean the NAS: if this computer is another, correct that address in the folder's files", name)
		}
	}
	if own, err := os.Hostname(); err == nil && loopback.IsHost(l.NASName) && l.IsInPlace {
		l.NASName = own
	}
	return l, nil
}

// addAppFiles adds everything but the programs and the directories.
func (j *job) addAppFiles(ctx context.Context, f *folder, oracle oracleLayout, operator string) error {
	app := oracle.App
	certificate, key, err := newCertificate(app.NASName)
	if err != nil {
		return err
	}
	omniAuthorities, err := j.authoritiesOfOmni(ctx, *app.Omni)
	if err != nil {
		return err
	}
	hostAuthority, err := authorityOfHost(ctx, oracle.Host.Sighting)
	if err != nil {
		return err
	}
	token := newToken()

	oracle.addFiles(f, oracleDir)
	f.addSecret(path.Join(oracleDir, "adapter.token"), token)
	f.addPrivate(path.Join(oracleDir, "cert.pem"), certificate)
	f.addPrivate(path.Join(oracleDir, "key.pem"), key)
	f.addPrivate(path.Join(oracleDir, authoritiesName), authoritiesHeading+omniAuthorities+hostAuthority)

	f.addPrivate(path.Join(adapterDir, "karpenter.yaml"), render("karpenter.yaml", app))
	f.addSecret(path.Join(adapterDir, "omni-operator.key"), operator)
	f.addSecret(path.Join(adapterDir, "adapter.token"), token)
	f.addPrivate(path.Join(adapterDir, "oracle.pem"), certificate)
	f.addPrivate(path.Join(adapterDir, authoritiesName), authoritiesHeading+omniAuthorities)

	f.add("compose.yaml", publicFile, []byte(render("compose.yaml", app)))
	return nil
}

// hostnameOf takes a URL that has been validated.
func hostnameOf(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return ""
	}
	return u.Hostname()
}
