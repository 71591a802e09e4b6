package nutanix

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

const (
	clustersPath   = "/api/clustermgmt/v4.0/config/clusters"
	containersPath = "/api/clustermgmt/v4.0/config/storage-containers"
	vmsPath        = "/api/vmm/v4.0/ahv/config/vms"

	mostClusters = 64
)

// api implements remote.API. Its fields are the host's settings on which the failover reserve depends.
type api struct {
	systemReserve, vmOverhead model.Bytes
	spareNodes                int
}

func (api) Name() string        { return "Prism Central" }
func (api) DefaultPort() string { return "9440" }

func (a api) Connect(conn *remote.Conn, login remote.Login, _ *slog.Logger) remote.Session {
	return &session{api: a, client: &client{conn: conn, login: login, now: time.Now}}
}

// session implements remote.Session.
type session struct {
	api
	*client

	// sightings has the VMs of the last good read, by their IDs.
	sightings map[string]sighting
	// written is what each VM had put on its disks at writtenAt, by the VM's ID.
	written   map[string]model.Bytes
	writtenAt time.Time
	// lacksNewAPIAt is when Prism Central was last found not to have v4.3.
	lacksNewAPIAt time.Time
}

// cluster is all that one read has found of a cluster.
type cluster struct {
	clusterRow
	hosts      []hostRow
	vms        []vmRow
	containers []containerRow
	// gpuProfiles are the names by which the provider finds whole GPUs.
	gpuProfiles []string
	stats       clusterStats
}

// Close has nothing to do, since each call brings its own login.
func (*session) Close() {}

func (s *session) Read(ctx context.Context) (model.HostView, error) {
	s.calls = 0
	rows, err := list[clusterRow](ctx, s.client, clustersPath, nil)
	if err != nil {
		return model.HostView{}, err
	}
	clusters, err := s.readClusters(ctx, rows)
	if err != nil {
		return model.HostView{}, err
	}
	view := model.HostView{Version: versionOf(rows)}
	// What was written is read before the free space, so that a write in between counts twice and is not missed.
	if err := s.readWritten(ctx); err != nil {
		view.Warnings = append(view.Warnings, "what VMs have written is not known, so it counts twice and fewer disks fit: "+err.Error())
	}
	for _, c := range clusters {
		if !c.isReachable() {
			continue
		}
		if c.stats, err = s.readStats(ctx, c.ID); err != nil {
			return model.HostView{}, err
		}
	}
	s.describe(&view, clusters)
	return view, nil
}

// readClusters reads all but the statistics, and checks that nothing was hidden.
func (s *session) readClusters(ctx context.Context, rows []clusterRow) (clusters []*cluster, err error) {
	for _, entry := range rows {
		if entry.takesVMs() {
			clusters = append(clusters, &cluster{clusterRow: entry})
		}
	}
	switch {
	case len(clusters) == 0:
		return nil, fmt.Errorf("the login is shown no AHV cluster: %s", grantAdvice)
	case len(clusters) > mostClusters:
		return nil, fmt.Errorf("there are over %d clusters: limit the login's role to those that the provider builds on", mostClusters)
	}
	vms, err := list[vmRow](ctx, s.client, vmsPath, s.knownVMs())
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(vms, func(vm vmRow) bool { return !vm.isOff() && vm.Cluster.ID == "" }); i >= 0 {
		return nil, oddReply(vmsPath, fmt.Sprintf("VM %.80q is in no cluster", vms[i].Name))
	}
	containers, err := list[containerRow](ctx, s.client, containersPath, nil)
	if err != nil {
		return nil, err
	}
	for _, c := range clusters {
		c.vms = filter(vms, func(vm vmRow) bool { return vm.Cluster.ID == c.ID })
		c.containers = filter(containers, func(container containerRow) bool { return container.Cluster == c.ID })
		if err := s.readHosts(ctx, c); err != nil {
			return nil, err
		}
		if err := c.checkFigures(); err != nil {
			return nil, err
		}
	}
	return clusters, s.checkRights(clusters, vms)
}

func (s *session) readHosts(ctx context.Context, c *cluster) (err error) {
	path := clustersPath + "/" + url.PathEscape(c.ID)
	c.hosts, err = list[hostRow](ctx, s.client, path+"/hosts", nil)
	if _, isRefused := refusalOf(err); isRefused && !c.isReachable() {
		// A cluster that is down must not stop the others from being read.
		return nil
	}
	if err != nil || !c.isReachable() || !slices.ContainsFunc(c.hosts, hostRow.hasGPU) {
		return err
	}
	// A profile that is missed only keeps its GPUs from being counted, so one pass will do.
	profiles, err := walk[gpuProfileRow](ctx, s.client, path+"/physical-gpu-profiles", url.Values{})
	for _, profile := range profiles.sorted() {
		c.gpuProfiles = append(c.gpuProfiles, profile.Config.Name)
	}
	return err
}

// checkFigures refuses a reply that lacks a figure, which would otherwise count as nothing.
func (c *cluster) checkFigures() error {
	for _, vm := range c.vms {
		if !vm.isOff() && (vm.Memory <= 0 || vm.Sockets <= 0) {
			return oddReply(vmsPath, fmt.Sprintf("VM %.80q has no memory or no vCPUs", vm.Name))
		}
	}
	for _, container := range c.containers {
		if container.Copies <= 0 {
			return oddReply(containersPath, fmt.Sprintf("container %.80q has no replication factor", container.Name))
		}
	}
	return nil
}

func versionOf(rows []clusterRow) string {
	if i := slices.IndexFunc(rows, clusterRow.isPrismCentral); i >= 0 && rows[i].Config.Build.Version != "" {
		return fmt.Sprintf("Prism Central %.40s (experimental)", rows[i].Config.Build.Version)
	}
	return "Prism Central (experimental)"
}

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
