-- A store as schema version 1 wrote it. Every release must read it: never edit this file.
PRAGMA application_id = 1212437069;
PRAGMA user_version = 1;
CREATE TABLE store (created_at INTEGER NOT NULL) STRICT;
CREATE TABLE reservations (
	id              TEXT NOT NULL PRIMARY KEY,
	kind            TEXT NOT NULL,
	state           TEXT NOT NULL,
	class           TEXT NOT NULL,
	cluster         TEXT NOT NULL,
	host            TEXT NOT NULL,
	shape           TEXT NOT NULL,
	count           INTEGER NOT NULL,
	names           TEXT NOT NULL,
	unseen          TEXT NOT NULL,
	note            TEXT NOT NULL,
	owner           TEXT NOT NULL,
	idempotency_key TEXT NOT NULL,
	fingerprint     TEXT NOT NULL,
	created_at      INTEGER,
	expires_at      INTEGER,
	ended_at        INTEGER,
	charged         INTEGER NOT NULL
) STRICT;
CREATE INDEX reservations_charged ON reservations (created_at) WHERE charged > 0;
CREATE INDEX reservations_by_key ON reservations (owner, idempotency_key, created_at) WHERE idempotency_key <> '';
CREATE INDEX reservations_ended ON reservations (ended_at) WHERE state <> 'held';
INSERT INTO store VALUES (1767225600000000000);
INSERT INTO reservations VALUES
	('r1', 'machines', 'released', 'etl', 'batch', 'nas',
	 '{"cpus":4,"memory_bytes":8589934592,"min_memory_bytes":2147483648,"disks":[{"size_bytes":42949672960},{"pool":"fast","prefix":"k8s","size_bytes":10737418240}]}',
	 2, '["a","b"]', '["b"]', 'nightly', 'scaler', 'k1', 'f1', 1767225601000000000, 1767225901000000000, 1767225602000000000, 1),
	('r2', 'hold', 'held', 'gpu', '', '', '{"cpus":0,"memory_bytes":0}',
	 3, '[]', '[]', '', '', '', '', 1767225603000000000, 1767225903000000000, NULL, 3);
