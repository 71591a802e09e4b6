package rest

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

const maxQueryBytes = 8 << 10

// queryParameters lists what a route takes, as openapi.yaml does.
func queryParameters(r *http.Request) []string {
	switch strings.TrimPrefix(route(r), "/v1") {
	case "/capacity", "/capacity/{class}":
		return []string{"cluster"}
	case "/fit":
		return []string{"cpus", "memory", "disk", "pool", "host", "cluster"}
	case "/explain/{class}":
		return []string{"count", "cluster"}
	case "/events":
		return []string{"kind", "cluster", "after", "limit"}
	case "/reservations":
		if r.Method == http.MethodPost {
			return []string{"dryRun"}
		}
		return []string{"state", "cluster", "limit"}
	default:
		return nil
	}
}

// checkQuery refuses what the generated code would ignore: a misspelt dryRun
// must not make a real reservation.
func (s *server) checkQuery(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := s.service.Leading()
		if err == nil && r.URL.RawQuery != "" {
			err = queryError(r.URL.RawQuery, queryParameters(r))
		}
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func queryError(raw string, known []string) error {
	if len(raw) > maxQueryBytes {
		return invalid("the query is longer than %d bytes: shorten it", maxQueryBytes)
	}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return invalid("the query is malformed (%s): join parameters with & and percent-encode their values", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case len(known) == 0:
			return invalid("query parameter %.40q is unknown: this route takes none", name)
		case !slices.Contains(known, name):
			return invalid("query parameter %.40q is unknown: this route takes %s", name, strings.Join(known, ", "))
		case len(query[name]) > 1 && name != "disk":
			return invalid("query parameter %s is given %d times: give it once", name, len(query[name]))
		}
	}
	return nil
}

// badParameter words the errors of the generated parameter binding.
func (s *server) badParameter(w http.ResponseWriter, r *http.Request, err error) {
	var name string
	if missing, ok := errors.AsType[*RequiredParamError](err); ok {
		name = missing.ParamName
	} else if malformed, ok := errors.AsType[*InvalidParamFormatError](err); ok {
		name = malformed.ParamName
	} else if repeated, ok := errors.AsType[*TooManyValuesForParamError](err); ok {
		name = repeated.ParamName
	}
	s.refuse(w, r, invalid("parameter %s is missing or malformed: give %s", name, expectedValue(name)))
}

func expectedValue(parameter string) string {
	switch parameter {
	case "cpus", "limit", "count", "after":
		return "a whole number, such as " + parameter + "=8"
	case "memory":
		return "a size with a unit, such as memory=4Gi"
	case "dryRun":
		return "dryRun=true or dryRun=false"
	default:
		return "one value that is not empty"
	}
}

func invalid(format string, args ...any) error {
	return ledger.Refuse(ledger.CodeInvalid, format, args...)
}

// given returns an optional parameter, or its zero value.
func given[T any](parameter *T) (value T) {
	if parameter != nil {
		value = *parameter
	}
	return value
}
