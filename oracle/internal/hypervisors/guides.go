package hypervisors

import (
	"reflect"

	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

// Guides lists the hypervisors beside the default one that variables alone can describe.
func Guides() (guides []source.Guide) {
	for field := range reflect.TypeFor[Sections]().Fields() {
		key := field.Tag.Get("yaml")
		if guided, ok := emptySection(key).(source.Guided); ok {
			guide := guided.Guide()
			guide.Key = key
			guides = append(guides, guide)
		}
	}
	return guides
}
