// Package bench measures the real oracle beside its yardsticks, in one run. See docs/benchmarks.md.
package bench
