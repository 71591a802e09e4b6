// Package externalgrpc is the protocol that Cluster Autoscaler speaks to its adapter.
package externalgrpc

//go:generate buf generate
