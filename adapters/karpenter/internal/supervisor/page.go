package supervisor

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// row is how one cluster is doing.
type row struct {
	name string
	news
}

// overview is how everything is doing.
type overview struct {
	gap      error
	everRead bool
	rows     []row
}

func (s *Supervisor) overview() overview {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := overview{gap: s.gap, everRead: s.everRead}
	for name, why := range s.refused {
		o.rows = append(o.rows, row{name, news{Report: link.Report{Status: link.Status{State: link.Refused, Reason: why}}}})
	}
	for name, k := range s.keepers {
		if s.refused[name] == "" {
			o.rows = append(o.rows, row{name, k.news()})
		}
	}
	slices.SortFunc(o.rows, func(a, b row) int { return cmp.Compare(a.name, b.name) })
	return o
}

// Routes serves the health page and the metrics.
// No cluster's state makes the supervisor unhealthy, since a restart would only disturb the others.
func (s *Supervisor) Routes(metrics http.Handler) http.Handler {
	page := func(needsOmni bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			o := s.overview()
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			if needsOmni && !o.everRead {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			o.print(w)
		}
	}
	routes := http.NewServeMux()
	routes.Handle("GET /{$}", page(false))
	routes.Handle("GET /healthz", page(false))
	routes.Handle("GET /readyz", page(true))
	routes.Handle("GET /metrics", metrics)
	return routes
}

func (o overview) print(w io.Writer) {
	oneLine := func(text string) string { return cli.Printable(strings.Join(strings.Fields(text), " ")) }
	if o.gap != nil {
		fmt.Fprintln(w, "Omni cannot be read:", oneLine(o.gap.Error()))
	}
	if len(o.rows) == 0 {
		if o.everRead {
			fmt.Fprintf(w, "No cluster is served. To serve one, give it the annotation %s: \"true\" in Omni.\n", omniconn.AnnotationAutoscale)
		}
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLUSTER\tSTATE\tRESTARTS\tWHY")
	for _, r := range o.rows {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", oneLine(r.name), r.State, r.restarts, cmp.Or(oneLine(r.Reason), "-"))
	}
	_ = table.Flush()
}
