apiVersion: v2
name: common
description: What Headroom's charts share
type: library
version: 0.1.0
