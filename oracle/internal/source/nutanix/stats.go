package nutanix

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	clusterStatsPath = "/api/clustermgmt/v4.0/stats/clusters/"
	// newClusterStatsPath also has the HA reserve.
	newClusterStatsPath = "/api/clustermgmt/v4.3/stats/clusters/"
	vmStatsPath         = "/api/vmm/v4.0/ahv/stats/vms"

	// statsWindow is how old a sample may be.
	statsWindow = 15 * time.Minute
	// writtenMaxAge saves calls. An old figure makes disks look emptier, and so their growth larger.
	writtenMaxAge = 5 * time.Minute
	// newAPIRetry is how soon an upgrade of Prism Central is noticed.
	newAPIRetry = time.Hour
)

// clusterStats has the storage pool's physical bytes, in which each copy counts.
type clusterStats struct {
	Used      series `json:"storageUsageBytes"`
	Free      series `json:"freePhysicalStorageBytes"`
	HAReserve series `json:"haMemoryReservedBytes"`
}

type sample struct {
	At    time.Time    `json:"timestamp"`
	Value *model.Bytes `json:"value"`
}

// series comes newest first for a cluster, and oldest first for a VM.
type series []sample

// latest passes over a sample that has no value, or a negative one.
func (s series) latest() (value model.Bytes, isKnown bool) {
	var newest time.Time
	for _, point := range s {
		hasValue := point.Value != nil && *point.Value >= 0
		if hasValue && !point.At.Before(newest) {
			value, newest, isKnown = *point.Value, point.At, true
		}
	}
	return value, isKnown
}

func (s *session) statsQuery() url.Values {
	end := s.now().UTC()
	return url.Values{
		"$startTime": {end.Add(-statsWindow).Format(time.RFC3339)}, "$endTime": {end.Format(time.RFC3339)},
		"$samplingInterval": {"120"}, "$statType": {"LAST"},
	}
}

// readStats asks v4.3 where there is one. An older Prism Central does not know that path.
func (s *session) readStats(ctx context.Context, clusterID string) (clusterStats, error) {
	type reply struct {
		Stats clusterStats `json:"data"`
	}
	if s.now().Sub(s.lacksNewAPIAt) >= newAPIRetry {
		found, err := get[reply](ctx, s.client, newClusterStatsPath+url.PathEscape(clusterID), s.statsQuery())
		if code, _ := refusalOf(err); !meansUnknownPath(code) {
			return found.Stats, err
		}
		s.lacksNewAPIAt = s.now()
	}
	found, err := get[reply](ctx, s.client, clusterStatsPath+url.PathEscape(clusterID), s.statsQuery())
	return found.Stats, err
}

// meansUnknownPath includes the codes with which a gateway may refuse a path that it has no rule for.
func meansUnknownPath(code int) bool {
	return code == http.StatusNotFound || code == http.StatusBadRequest || code == http.StatusForbidden || code == http.StatusNotImplemented
}

type vmStatsRow struct {
	reference
	Samples []struct {
		At      time.Time    `json:"timestamp"`
		Written *model.Bytes `json:"controllerUserBytes"`
	} `json:"stats"`
}

// readWritten makes one pass, since a VM that it misses only counts as empty.
func (s *session) readWritten(ctx context.Context) error {
	if s.now().Sub(s.writtenAt) < writtenMaxAge {
		return nil
	}
	s.written = map[string]model.Bytes{}
	query := s.statsQuery()
	query.Set("$select", "stats/controllerUserBytes")
	found, err := walk[vmStatsRow](ctx, s.client, vmStatsPath, query)
	if err != nil {
		return err
	}
	for id, vm := range found.rows {
		var written series
		for _, point := range vm.Samples {
			written = append(written, sample{point.At, point.Written})
		}
		s.written[id], _ = written.latest()
	}
	s.writtenAt = s.now()
	return nil
}
