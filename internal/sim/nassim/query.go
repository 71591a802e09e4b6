package nassim

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

type query struct {
	filters []any
	options struct {
		Get    bool     `json:"get"`
		Count  bool     `json:"count"`
		Select []string `json:"select"`
		Offset uint     `json:"offset"`
		Limit  uint     `json:"limit"`
		Extra  struct {
			Flat       *bool    `json:"flat"`
			Children   *bool    `json:"retrieve_children"`
			UserProps  *bool    `json:"retrieve_user_props"`
			Properties []string `json:"properties"`
		} `json:"extra"`
	}
}

// queried makes a method that takes [filters, options] out of a source of rows.
func queried(source func(query) []row) func(*session, params) (any, error) {
	return func(_ *session, p params) (any, error) {
		var q query
		if err := p.decode(&q.filters, &q.options); err != nil {
			return nil, err
		}
		keep, err := allOf(q.filters)
		if err != nil {
			return nil, err
		}
		rows := []row{}
		for _, r := range source(q) {
			if keep(r) {
				rows = append(rows, selectFields(r, q.options.Select))
			}
		}
		switch {
		case q.options.Count:
			return len(rows), nil
		case q.options.Get && len(rows) == 0:
			return nil, errNoMatch
		case q.options.Get:
			return rows[0], nil
		}
		rows = rows[min(q.options.Offset, uint(len(rows))):]
		if limit := q.options.Limit; limit > 0 && limit < uint(len(rows)) {
			rows = rows[:limit]
		}
		return rows, nil
	}
}

type predicate func(row) bool

func compileEach(filters []any) ([]predicate, error) {
	predicates := make([]predicate, len(filters))
	for i, filter := range filters {
		var err error
		if predicates[i], err = compile(filter); err != nil {
			return nil, err
		}
	}
	return predicates, nil
}

func allOf(filters []any) (predicate, error) {
	predicates, err := compileEach(filters)
	return func(r row) bool {
		return !slices.ContainsFunc(predicates, func(p predicate) bool { return !p(r) })
	}, err
}

// compile reads [field, operator, value], ["OR", [filters]], or a list of filters that must all hold.
func compile(filter any) (predicate, error) {
	parts, _ := filter.([]any)
	if len(parts) == 0 {
		return nil, invalid("filters", "Invalid filter %v", filter)
	}
	field, named := parts[0].(string)
	switch {
	case !named:
		return allOf(parts)
	case field == "OR" && len(parts) == 2:
		branches, _ := parts[1].([]any)
		predicates, err := compileEach(branches)
		return func(r row) bool { return slices.ContainsFunc(predicates, func(p predicate) bool { return p(r) }) }, err
	case len(parts) != 3:
		return nil, invalid("filters", "Invalid filter %v", filter)
	}
	test := operator(parts[1], parts[2])
	if test == nil {
		return nil, invalid("filters", "Invalid operation: %v", parts[1])
	}
	return func(r row) bool {
		value, ok := lookup(r, field)
		return ok && test(encode(value))
	}, nil
}

// operator builds a test of a field's JSON text, or gives nil for an operation that it does not know.
func operator(name, operand any) func(value string) bool {
	want := encode(operand)
	list, _ := operand.([]any)
	listed := func(value string) bool {
		return slices.ContainsFunc(list, func(item any) bool { return encode(item) == value })
	}
	switch name {
	case "=":
		return func(value string) bool { return value == want }
	case "!=":
		return func(value string) bool { return value != want }
	case "in":
		return listed
	case "nin":
		return func(value string) bool { return !listed(value) }
	case "^":
		return func(value string) bool { return strings.HasPrefix(value, strings.TrimSuffix(want, `"`)) }
	case "$":
		return func(value string) bool { return strings.HasSuffix(value, strings.TrimPrefix(want, `"`)) }
	case ">":
		return func(value string) bool { return order(value, want) > 0 }
	case ">=":
		return func(value string) bool { return order(value, want) >= 0 }
	case "<":
		return func(value string) bool { return order(value, want) < 0 }
	case "<=":
		return func(value string) bool { return order(value, want) <= 0 }
	}
	return nil
}

func encode(value any) string {
	text, _ := json.Marshal(value) // rows and operands hold only what JSON can
	return string(text)
}

func order(a, b string) int {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	if errA != nil || errB != nil {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(x, y)
}

// lookup follows a dotted path.
func lookup(r row, path string) (any, bool) {
	key, rest, nested := strings.Cut(path, ".")
	value, ok := r[key]
	if !nested {
		return value, ok
	}
	inner, _ := value.(row)
	return lookup(inner, rest)
}

func selectFields(r row, paths []string) row {
	if len(paths) == 0 {
		return r
	}
	selected, nested := row{}, map[string][]string{}
	for _, path := range paths {
		if key, rest, dotted := strings.Cut(path, "."); dotted {
			nested[key] = append(nested[key], rest)
		}
	}
	for key, value := range r {
		if slices.Contains(paths, key) {
			selected[key] = value
		} else if inner, ok := value.(row); ok && nested[key] != nil {
			selected[key] = selectFields(inner, nested[key])
		}
	}
	return selected
}
