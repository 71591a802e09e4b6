// Package bench measures a site that is too large for the simulators. Its oracle is handed its views,
// and is otherwise whole: the service, the monitor, SQLite, REST and gRPC, in a process of its own.
package bench
