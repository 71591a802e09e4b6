package rest

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const maxQueryBytes = 8 << 10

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

func queryError(raw string, known []parameter) error {
	if len(raw) > maxQueryBytes {
		return invalid("the query is longer than %d bytes: shorten it", maxQueryBytes)
	}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return invalid("the query is malformed (%s): join parameters with & and percent-encode their values", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch p, isKnown := findParameter(known, name); {
		case !isKnown:
			return invalid("query parameter %.40q is unknown: this route takes %s", name, listNames(known))
		case len(query[name]) > 1 && !p.isRepeatable():
			return invalid("query parameter %s is given %d times: give it once", name, len(query[name]))
		}
	}
	return nil
}

func listNames(parameters []parameter) string {
	if len(parameters) == 0 {
		return "none"
	}
	var names []string
	for _, p := range parameters {
		names = append(names, p.Name)
	}
	return strings.Join(names, ", ")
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
	p, _ := findParameter(queryParameters(r), name) // One in the path or a header is plain text.
	s.refuse(w, r, invalid("parameter %s is missing or malformed: give %s", name, p.expectedValue()))
}

func invalid(format string, args ...any) error {
	return model.Refuse(model.CodeInvalid, format, args...)
}

// given returns an optional parameter, or its zero value.
func given[T any](optional *T) (value T) {
	if optional != nil {
		value = *optional
	}
	return value
}
