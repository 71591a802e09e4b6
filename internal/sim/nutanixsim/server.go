package nutanixsim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// object is a part of a reply.
type object = map[string]any

func (p *Prism) handler() http.Handler {
	const config = "GET /api/clustermgmt/v4.0/config/"
	routes := http.NewServeMux()
	routes.HandleFunc(config+"clusters", paged(p.clusterRows))
	routes.HandleFunc(config+"storage-containers", paged(p.containerRows))
	routes.HandleFunc(config+"clusters/{id}/hosts", p.ofCluster(func(c *cluster) http.HandlerFunc {
		return paged(func() []object { return p.hostRows(c) })
	}))
	routes.HandleFunc(config+"clusters/{id}/physical-gpu-profiles", p.ofCluster(func(c *cluster) http.HandlerFunc {
		return paged(c.gpuProfileRows)
	}))
	routes.HandleFunc("GET /api/vmm/v4.0/ahv/config/vms", paged(p.vmRows))
	routes.HandleFunc("GET /api/vmm/v4.0/ahv/stats/vms", timed(p.serveVMStats))
	routes.HandleFunc("GET /api/clustermgmt/v4.0/stats/clusters/{id}", timed(p.serveClusterStats(false)))
	if p.hasV43 {
		routes.HandleFunc("GET /api/clustermgmt/v4.3/stats/clusters/{id}", timed(p.serveClusterStats(true)))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answers := p.note(r); answers != nil && answers(w, r) {
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case !isLoggedIn(r):
			refuse(w, http.StatusUnauthorized, "Authentication required")
		case p.throttled > 0:
			p.throttled--
			w.Header().Set("Retry-After", p.retryAfter)
			refuse(w, http.StatusTooManyRequests, "Rate limit exceeded")
		default:
			routes.ServeHTTP(w, r)
		}
	})
}

func (p *Prism) note(r *http.Request) (intercept func(http.ResponseWriter, *http.Request) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, r.Method+" "+r.URL.Path)
	return p.intercept
}

func isLoggedIn(r *http.Request) bool {
	if user, password, isBasic := r.BasicAuth(); isBasic {
		return user == Username && password == Password
	}
	return r.Header.Get("X-ntnx-api-key") == APIKey
}

func (p *Prism) ofCluster(serve func(*cluster) http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, c := range p.clusters {
			switch {
			case c.id != r.PathValue("id") || !p.shows(c.Name):
				continue
			case c.IsUnreachable:
				refuse(w, http.StatusInternalServerError, "The cluster is not reachable")
			default:
				serve(c)(w, r)
			}
			return
		}
		refuse(w, http.StatusNotFound, "No such cluster")
	}
}

// paged cuts each page from the list as it is at that moment. An empty page has no data at all.
func paged(rows func() []object) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		page, pageErr := strconv.Atoi(cmp.Or(r.FormValue("$page"), "0"))
		limit, limitErr := strconv.Atoi(cmp.Or(r.FormValue("$limit"), "50"))
		if pageErr != nil || limitErr != nil || page < 0 || limit < 1 || limit > 100 {
			refuse(w, http.StatusBadRequest, "Invalid $page or $limit")
			return
		}
		all := rows()
		reply := object{"metadata": object{"totalAvailableResults": len(all)}}
		if first := page * limit; first < len(all) {
			reply["data"] = all[first:min(first+limit, len(all))]
		}
		answer(w, http.StatusOK, reply)
	}
}

// timed refuses a call for statistics that has no range of time.
func timed(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start, startErr := time.Parse(time.RFC3339, r.FormValue("$startTime"))
		end, endErr := time.Parse(time.RFC3339, r.FormValue("$endTime"))
		if startErr != nil || endErr != nil || !start.Before(end) {
			refuse(w, http.StatusBadRequest, "Invalid $startTime or $endTime")
			return
		}
		serve(w, r)
	}
}

func (p *Prism) serveVMStats(w http.ResponseWriter, r *http.Request) {
	if selected := r.FormValue("$select"); selected != "*" && !strings.HasPrefix(selected, "stats/") {
		refuse(w, http.StatusBadRequest, "Invalid $select")
		return
	}
	paged(p.vmStatsRows)(w, r)
}

func (p *Prism) serveClusterStats(isV43 bool) http.HandlerFunc {
	return p.ofCluster(func(c *cluster) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			answer(w, http.StatusOK, object{"data": c.stats(isV43), "metadata": object{}})
		}
	})
}

func refuse(w http.ResponseWriter, code int, message string) {
	answer(w, code, object{"data": object{"error": []object{{"message": message, "severity": "ERROR"}}}})
}

func answer(w http.ResponseWriter, code int, reply object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	// This fails only if the caller has gone.
	_ = json.NewEncoder(w).Encode(reply)
}
