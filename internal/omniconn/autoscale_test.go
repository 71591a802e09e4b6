package omniconn_test

import (
	"testing"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

func TestTheAnnotationIsReadAsPeopleWriteIt(t *testing.T) {
	read := func(value string) (bool, error) {
		cluster := omni.NewCluster("dev")
		cluster.Metadata().Annotations().Set(omniconn.AnnotationAutoscale, value)
		return omniconn.Autoscales(cluster)
	}
	const padded = " on\n"
	for value, want := range map[string]bool{"true": true, "True": true, "yes": true, `"true"`: true, padded: true, "false": false, "NO": false} {
		got, err := read(value)
		require.NoError(t, err, value)
		assert.Equal(t, want, got, value)
	}
	for _, value := range []string{"", "ture"} {
		_, err := read(value)
		require.ErrorContains(t, err, `has the value "`+value+`"`)
	}

	cluster := omni.NewCluster("dev")
	wanted, err := omniconn.Autoscales(cluster)
	require.NoError(t, err)
	assert.False(t, wanted)
	cluster.Metadata().Labels().Set(omniconn.AnnotationAutoscale, "true")
	_, err = omniconn.Autoscales(cluster)
	assert.ErrorContains(t, err, "make it an annotation")
}
