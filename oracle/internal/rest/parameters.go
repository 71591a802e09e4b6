package rest

import (
	"net/http"
	"path"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/headroom-oracle/headroom/api"
)

// parameter is what this package needs of a parameter in openapi.yaml.
type parameter struct {
	Ref    string `yaml:"$ref"`
	Name   string `yaml:"name"`
	In     string `yaml:"in"`
	Schema struct {
		Type    string `yaml:"type"`
		Example string `yaml:"example"`
	} `yaml:"schema"`
}

// operation is a method on a route, such as GET /v1/capacity/{class}.
type operation struct{ method, route string }

// queryParameters returns what the operation that r matched takes in its query.
func queryParameters(r *http.Request) []parameter {
	if r.Method == http.MethodHead {
		return specifiedParameters()[operation{http.MethodGet, route(r)}]
	}
	return specifiedParameters()[operation{r.Method, route(r)}]
}

// specifiedParameters reads the query parameters of each operation from openapi.yaml.
// It decodes only those, because an OpenAPI library would add megabytes to the oracle.
var specifiedParameters = sync.OnceValue(func() map[operation][]parameter {
	type withParameters struct{ Parameters []parameter }
	var spec struct {
		Paths      map[string]struct{ Get, Post, Put, Delete withParameters }
		Components struct{ Parameters map[string]parameter }
	}
	if err := yaml.Unmarshal([]byte(api.OpenAPI()), &spec); err != nil {
		panic(err) // The document is built into the program.
	}
	inQuery := func(of withParameters) (found []parameter) {
		for _, p := range of.Parameters {
			if p.Ref != "" {
				p = spec.Components.Parameters[path.Base(p.Ref)]
			}
			if p.In == "query" {
				found = append(found, p)
			}
		}
		return found
	}
	all := map[operation][]parameter{}
	for route, methods := range spec.Paths {
		all[operation{http.MethodGet, route}] = inQuery(methods.Get)
		all[operation{http.MethodPost, route}] = inQuery(methods.Post)
		all[operation{http.MethodPut, route}] = inQuery(methods.Put)
		all[operation{http.MethodDelete, route}] = inQuery(methods.Delete)
	}
	return all
})

func findParameter(parameters []parameter, name string) (parameter, bool) {
	for _, p := range parameters {
		if p.Name == name {
			return p, true
		}
	}
	return parameter{}, false
}

func (p parameter) isRepeatable() bool { return p.Schema.Type == "array" }

// expectedValue completes the advice "give ...".
func (p parameter) expectedValue() string {
	switch {
	case p.Schema.Type == "integer":
		return "a whole number, such as " + p.Name + "=8"
	case p.Schema.Type == "boolean":
		return p.Name + "=true or " + p.Name + "=false"
	case p.Name == "memory": // To the schema, a size is any string.
		return "a size with a unit, such as memory=" + p.Schema.Example
	default:
		return "one value that is not empty"
	}
}
