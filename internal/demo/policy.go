package demo

import "fmt"

// Policy is the part of the oracle's file that makes the clusters take turns.
// Its lead is long because an hour passes in seconds.
const Policy = `timezone: UTC
lead: 2h
clusters:
  batch:
    reclaim: all
    lend: true
    guarantee: {etl: 1}
    shifts:
      - {from: "22:00", to: "01:00", guarantee: {etl: 8, gpu: 1}, warm: {etl: 8}}
  dev:
    reclaim: all
    lend: true
    guarantee: {medium: 1}
    limit: {medium: 2}
    shifts:
      - {from: "08:00", to: "18:00", guarantee: {medium: 5, gpu: 1}, limit: {medium: 12}}
`

// arcFloorGiB leaves room for batch's eight machines at night.
const arcFloorGiB = 24

// HostPolicy is the demo's part of a host's section.
// Its patience is short because that is real time, which the demo cannot speed up.
var HostPolicy = fmt.Sprintf("memory: {arcFloor: %dGi, patience: 2s}", arcFloorGiB)
