package truenas

import (
	"maps"
	"slices"
	"strings"
)

// catalogue is what is known of a host's datasets: the last walk, and what has been opened by name since.
type catalogue struct {
	// rows have no children.
	rows map[string]*datasetRow
	// unreadable names the rows of the last walk that lacked a name or a type.
	unreadable []string
}

// newCatalogue takes each dataset once, however the listing nests and repeats them.
func newCatalogue(listing []datasetRow) catalogue {
	k := catalogue{rows: map[string]*datasetRow{}}
	k.add(listing)
	return k
}

func (k *catalogue) add(listing []datasetRow) {
	for _, row := range listing {
		children := row.Children
		row.Children = nil
		switch {
		case row.Name == "" || row.Type == "":
			k.unreadable = append(k.unreadable, row.Name)
		case k.rows[row.Name] == nil:
			k.rows[row.Name] = &row
		}
		k.add(children)
	}
}

// update replaces the datasets that were asked for. One that was not found is gone, with all below it.
func (k *catalogue) update(asked []string, found []datasetRow) {
	fresh := newCatalogue(found).rows
	for _, name := range asked {
		switch old := k.rows[name]; {
		case fresh[name] != nil:
			k.rows[name] = fresh[name]
		case old != nil:
			below := name + "/"
			maps.DeleteFunc(k.rows, func(other string, _ *datasetRow) bool {
				return other == name || strings.HasPrefix(other, below)
			})
		}
	}
}

func (k *catalogue) names() []string { return slices.Sorted(maps.Keys(k.rows)) }
