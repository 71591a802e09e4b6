package pvesim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// route is one call of the API. Its handler runs under the cluster's lock.
type route struct {
	pattern string // a call with {node} in it is passed on to that node
	params  string // the parameters that it accepts, or * if the handler checks them
	needs   string // a path and the privilege that the caller needs on it; other calls filter their lists
	handle  func(*request) (any, *Error)
}

type request struct {
	*http.Request
	login  *login
	node   *node
	upload *upload
}

func (c *Cluster) readRoutes() []route {
	return []route{
		{"GET /version", "", "", c.getVersion},
		{"GET /access/permissions", "path", "", c.getPermissions},
		{"GET /access/acl", "", "", c.getAccessList},
		{"GET /access/users/{userid}", "", "/access/groups Sys.Audit", c.getUser},
		{"GET /cluster/status", "", "/ Sys.Audit", c.getClusterStatus},
		{"GET /cluster/resources", "type", "", c.getResources},
		{"GET /cluster/ha/status/current", "", "/ Sys.Audit", c.getHAStatus},
		{"GET /cluster/mapping/pci", "", "", c.getMappings},
		{"GET /storage", "type", "", c.getStorageConfigs},
		{"GET /nodes", "", "", c.getNodes},
		{"GET /nodes/{node}/status", "", "/nodes/{node} Sys.Audit", c.getNodeStatus},
		{"GET /nodes/{node}/rrddata", "timeframe cf", "/nodes/{node} Sys.Audit", c.getNodeHistory},
		{"GET /nodes/{node}/storage", "content enabled storage", "", c.getNodeStorages},
		{"GET /nodes/{node}/disks/zfs/{name}", "", "/ Sys.Audit", c.getZpool},
		{"GET /nodes/{node}/qemu", "full", "", c.getGuests("qemu")},
		{"GET /nodes/{node}/lxc", "", "", c.getGuests("lxc")},
		{"GET /nodes/{node}/qemu/{vmid}/config", "current", "/vms/{vmid} VM.Audit", c.getGuestConfig("qemu")},
		{"GET /nodes/{node}/lxc/{vmid}/config", "current", "/vms/{vmid} VM.Audit", c.getGuestConfig("lxc")},
	}
}

func (c *Cluster) router() http.Handler {
	mux := http.NewServeMux()
	for _, to := range slices.Concat(c.readRoutes(), c.providerRoutes()) {
		pattern := strings.Replace(to.pattern, " ", " "+apiRoot, 1)
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, to) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		c.serve(w, r, route{params: "*", handle: notImplemented})
	})
	return mux
}

func notImplemented(r *request) (any, *Error) {
	call := r.Method + " " + strings.TrimPrefix(r.URL.Path, apiRoot)
	return nil, &Error{Status: http.StatusNotImplemented, Message: fmt.Sprintf("Method '%s' not implemented", call)}
}

func (c *Cluster) answer(call *http.Request, to route) (data any, err *Error) {
	r := &request{Request: call}
	if err := r.readParams(); err != nil {
		return nil, &Error{Status: http.StatusBadRequest, Message: err.Error()}
	}
	var delay time.Duration
	c.locked(func() {
		if r.Method != http.MethodGet {
			c.reportIfDue()
		}
		if delay, err = c.admit(r, to); err == nil {
			data, err = to.handle(r)
		}
	})
	wait(r.Context(), delay)
	return data, err
}

// admit checks the token, the rights, the node and the parameters, in upstream's order. A refusal may take a while.
func (c *Cluster) admit(r *request, to route) (time.Duration, *Error) {
	if r.login = c.access.find(r.Header.Get("Authorization")); r.login == nil {
		return c.cfg.LoginDelay, &Error{Status: http.StatusUnauthorized, Message: "Authentication failed!"}
	}
	if path, privilege, ok := strings.Cut(to.needs, " "); ok {
		for _, name := range []string{"node", "vmid", "storage"} {
			path = strings.Replace(path, "{"+name+"}", r.PathValue(name), 1)
		}
		if !c.may(r, path, privilege) {
			return 0, forbidden(path, privilege)
		}
	}
	if name := r.PathValue("node"); name != "" {
		if name == "localhost" {
			name = c.cfg.Entry
		}
		switch r.node = c.node(name); {
		case r.node == nil:
			return 0, unknownNode(name)
		case r.node.State == Offline:
			return 0, r.node.silence()
		case !r.node.answers():
			return c.cfg.ProxyTimeout, r.node.silence()
		}
	}
	for name := range r.Form {
		if to.params != "*" && !slices.Contains(strings.Fields(to.params), name) {
			return 0, unknownParam(name)
		}
	}
	return 0, nil
}
