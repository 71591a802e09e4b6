package talosnode

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type offered map[corev1.ResourceName]string

func (o offered) list() corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, text := range o {
		list[name] = resource.MustParse(text)
	}
	return list
}

func readyNodeWith(allocatable offered, created time.Time) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "first", CreationTimestamp: metav1.NewTime(created)},
		Status: corev1.NodeStatus{
			Allocatable: allocatable.list(),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func TestATemplateIsLoweredToWhatANodeHas(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	template := Template{
		Capacity: offered{"cpu": "4", "memory": "8Gi", "ephemeral-storage": "30Gi", gpu: "2"}.list(),
		Reserved: offered{"memory": "1Gi"}.list(),
	}
	for name, c := range map[string]struct {
		age           time.Duration
		earlier, node offered
		lowered       offered
	}{
		"more changes nothing":          {node: offered{"cpu": "8", "memory": "9Gi", gpu: "4"}},
		"less is believed":              {node: offered{"cpu": "3", "memory": "5Gi"}, lowered: offered{"cpu": "3", "memory": "5Gi"}},
		"less than before is believed":  {earlier: offered{"memory": "7Gi"}, node: offered{"memory": "0"}, lowered: offered{"memory": "0"}},
		"the disk is not measured yet":  {node: offered{"ephemeral-storage": "0"}},
		"the plugin has not started":    {age: 4 * time.Minute, node: offered{gpu: "0"}},
		"the plugin never started":      {age: 6 * time.Minute, lowered: offered{gpu: "0"}},
		"the plugin found fewer":        {node: offered{gpu: "1"}, lowered: offered{gpu: "1"}},
		"the plugin is being restarted": {age: time.Hour, earlier: offered{gpu: "2"}, node: offered{gpu: "0"}},
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Now()
			m, ok := Measure(readyNodeWith(c.node, now.Add(-c.age)), Measurement{Allocatable: c.earlier.list()}, now)
			require.True(t, ok)
			lowered, shortfalls := template.LoweredTo([]Measurement{m})
			assert.Len(t, shortfalls, len(c.lowered))
			for name, want := range template.Allocatable() {
				if less, ok := c.lowered.list()[name]; ok {
					want = less
				}
				assert.Zero(t, want.Cmp(lowered.Allocatable()[name]), name)
			}
			assert.Equal(t, template.Capacity, lowered.Capacity, "the price stays")
		})
	}
}

func TestMissingHugePagesAreNotPromisedAsMemory(t *testing.T) {
	template := Template{Capacity: offered{"memory": "8Gi", "hugepages-2Mi": "2Gi"}.list()}
	lowered, _ := template.LoweredTo([]Measurement{{Allocatable: offered{"memory": "8Gi"}.list()}})
	before, after := template.Allocatable(), lowered.Allocatable()
	assert.Zero(t, after.Name("hugepages-2Mi", resource.BinarySI).Value())
	assert.Equal(t, before.Memory().Value(), after.Memory().Value())
}

func TestTheSmallestNodeIsNamed(t *testing.T) {
	var measurements []Measurement
	for _, node := range [][2]string{{"large", "7Gi"}, {"small", "5Gi"}, {"small-too", "5Gi"}} {
		measurements = append(measurements, Measurement{Node: node[0], Allocatable: offered{"memory": node[1]}.list()})
	}
	_, shortfalls := Template{Capacity: offered{"memory": "8Gi"}.list()}.LoweredTo(measurements)
	require.Len(t, shortfalls, 1)
	assert.Equal(t, "small", shortfalls[0].Node)
}

func TestANodeThatIsNotReadyIsNotMeasured(t *testing.T) {
	node := readyNodeWith(offered{"memory": "1Gi"}, time.Now())
	node.Status.Conditions[0].Status = corev1.ConditionFalse
	_, ok := Measure(node, Measurement{}, time.Now())
	assert.False(t, ok)
}
