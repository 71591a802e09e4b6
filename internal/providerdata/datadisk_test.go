package providerdata

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheDataDiskIsLeftOut(t *testing.T) {
	for name, c := range map[string]struct {
		data, without string
		index         int
	}{
		"the shorthand": {data: "{cpus: 2, storage_disk_size: 100}", index: 1, without: "{cpus: 2}"},
		"a disk of that name": {
			data:    "{additional_disks: [{size: 10, name: logs}, {size: 100, name: longhorn}]}",
			index:   2,
			without: "{additional_disks: [{size: 10, name: logs}]}",
		},
		"another disk keeps its mount path": {
			data:    "{storage_disk_size: 100, additional_disks: [{size: 10, pool: fast}]}",
			index:   1,
			without: "{additional_disks: [{size: 10, pool: fast, name: data-2}]}",
		},
		"none": {data: "{storage_disk_size: 0, additional_disks: [{size: 10}]}", without: "{storage_disk_size: 0, additional_disks: [{size: 10}]}"},
	} {
		t.Run(name, func(t *testing.T) {
			index, found := DataDisk(c.data)
			assert.Equal(t, c.index, index)
			assert.Equal(t, c.index > 0, found)
			without, err := WithoutDataDisk(c.data)
			require.NoError(t, err)
			assert.YAMLEq(t, c.without, without)
		})
	}
}
