// Package e2e tests Headroom's programs together, against real Kubernetes components and the simulators.
package e2e
