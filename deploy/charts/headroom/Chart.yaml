apiVersion: v2
name: headroom
description: The Headroom oracle, on SQLite or PostgreSQL
version: 0.1.0
kubeVersion: ">= 1.30.0-0"
dependencies:
  - {name: common, version: 0.1.0, repository: "file://../common"}
