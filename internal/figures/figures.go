// Package figures prints what benchmarks measure over several rounds.
package figures

import (
	"fmt"
	"slices"
	"testing"
)

// Table holds each measure's value in each round.
type Table struct {
	names  []string
	values map[string][]float64
}

// Add notes one round's value, and returns it.
func (t *Table) Add(name string, value float64) float64 {
	if t.values == nil {
		t.values = map[string][]float64{}
	}
	if t.values[name] == nil {
		t.names = append(t.names, name)
	}
	t.values[name] = append(t.values[name], value)
	return value
}

// Print gives each measure's median and range, in place of the benchmark's own time.
func (t *Table) Print(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for _, name := range t.names {
		values := t.values[name]
		fmt.Printf("%-66s %9.5g  (%.5g to %.5g)\n", name, Percentile(values, 50), slices.Min(values), slices.Max(values))
	}
}

// Percentile returns the value that so many of every hundred lie below.
func Percentile(values []float64, percent int) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*percent/100]
}
