PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE store (created_at INTEGER NOT NULL) STRICT;
INSERT INTO store VALUES(1798221371378239707);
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
INSERT INTO reservations VALUES('01a2ae58-9a1f-7b71-ad56-a75bb0322646','hold','expired','small','','nas','{"cpus":2,"memory_bytes":4294967296,"disks":[{"pool":"tank","size_bytes":42949672960}]}',1,'[]','[]','','ops','','',1798221371935751540,1798221372935751540,1798221372935751540,0);
INSERT INTO reservations VALUES('01a2ae58-9e3a-7817-8c98-29f1e47d6d8c','hold','released','small','','nas','{"cpus":2,"memory_bytes":4294967296,"disks":[{"pool":"tank","size_bytes":42949672960}]}',2,'[]','[]','','ops','','',1798221372986532407,1798221672986532407,1798221373062964912,0);
INSERT INTO reservations VALUES('01a2ae58-9e99-727f-bcd3-faece806f6f8','hold','held','small','dev','nas','{"cpus":2,"memory_bytes":4294967296,"disks":[{"pool":"tank","size_bytes":42949672960}]}',1,'[]','[]','it''s "kept", café','ops','nightly-1','976e1b3b70aa86e3eb0271fd27168f84fe802b726459f3abaa9ea9d440a658d4',1798221373081164828,1798228573081164828,NULL,1);
INSERT INTO reservations VALUES('01a2ae58-9ebc-7dfa-8106-79aa5e87be6f','machines','fulfilled','small','batch','nas','{"cpus":2,"memory_bytes":4294967296,"disks":[{"pool":"tank","size_bytes":42949672960}]}',1,'["batch-0"]','[]','','ops','','',1798221373116917861,1798224973116917861,1798221373152847263,0);
INSERT INTO reservations VALUES('01a2ae58-9f6f-7b48-acb9-82d4204b339b','machines','held','small','batch','nas','{"cpus":2,"memory_bytes":4294967296,"disks":[{"pool":"tank","size_bytes":42949672960}]}',2,'["batch-1","batch-never-made"]','["batch-never-made"]','','ops','','',1798221373295740899,1798224973295740899,NULL,1);
CREATE TABLE freezes (position INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
INSERT INTO freezes VALUES(0,'{"id":"01a2ae58-a04b-7d1e-b9a2-f884d98f4df1","cluster":"dev","until":"2026-12-25T20:56:13.515860816Z","note":"an upgrade","owner":"ops","createdAt":"2026-12-25T17:56:13.515860816Z"}');
CREATE TABLE events (position INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
INSERT INTO events VALUES(1798221371953464,'{"id":1798221371953464,"kind":"granted","host":"nas","class":"small","actor":"ops","subject":"1","at":"2026-12-25T17:56:11.953464615Z","message":"a hold for no cluster was granted 1 of class small","lastAt":"2026-12-25T17:56:11.953464615Z"}');
INSERT INTO events VALUES(1798221373021539,'{"id":1798221373021539,"kind":"granted","host":"nas","class":"small","actor":"ops","subject":"2","at":"2026-12-25T17:56:13.021539342Z","message":"a hold for no cluster was granted 2 of class small","lastAt":"2026-12-25T17:56:13.021539342Z"}');
INSERT INTO events VALUES(1798221373112435,'{"id":1798221373112435,"kind":"granted","host":"nas","cluster":"dev","class":"small","actor":"ops","subject":"1","at":"2026-12-25T17:56:13.11243514Z","message":"cluster dev was granted 1 of class small","lastAt":"2026-12-25T17:56:13.11243514Z"}');
INSERT INTO events VALUES(1798221373136414,'{"id":1798221373136414,"kind":"granted","host":"nas","cluster":"batch","class":"small","actor":"ops","subject":"1","at":"2026-12-25T17:56:13.136414945Z","message":"cluster batch was granted 1 of class small","lastAt":"2026-12-25T17:56:13.136414945Z"}');
INSERT INTO events VALUES(1798221373298081,'{"id":1798221373298081,"kind":"granted","host":"nas","cluster":"batch","class":"small","actor":"ops","subject":"2","at":"2026-12-25T17:56:13.2980812Z","message":"cluster batch was granted 2 of class small","lastAt":"2026-12-25T17:56:13.2980812Z"}');
INSERT INTO events VALUES(1798221373524996,'{"id":1798221373524996,"kind":"frozen","cluster":"dev","actor":"ops","subject":"01a2ae58-a04b-7d1e-b9a2-f884d98f4df1","at":"2026-12-25T17:56:13.524996737Z","message":"growth of dev is paused: an upgrade","lastAt":"2026-12-25T17:56:13.524996737Z"}');
INSERT INTO events VALUES(1798221373619936,'{"id":1798221373619936,"kind":"machine-added","host":"nas","cluster":"batch","class":"small","subject":"batch-0-gvp7zr","at":"2026-12-25T17:56:13.619936965Z","message":"cluster batch added machine batch-0-gvp7zr (2 vCPUs, 4 GiB) on host nas","lastAt":"2026-12-25T17:56:13.619936965Z","cpus":2,"memory":4294967296}');
INSERT INTO events VALUES(1798221373619954,'{"id":1798221373619954,"kind":"machine-added","host":"nas","cluster":"batch","class":"small","subject":"batch-1-5t1qf8","at":"2026-12-25T17:56:13.619954087Z","message":"cluster batch added machine batch-1-5t1qf8 (2 vCPUs, 4 GiB) on host nas","lastAt":"2026-12-25T17:56:13.619954087Z","cpus":2,"memory":4294967296}');
CREATE TABLE samples (position INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
INSERT INTO samples VALUES(1798221300,'{"at":"2026-12-25T17:55:00Z","memory":{"batch":68719476736,"dev":64424509440}}');
CREATE INDEX reservations_charged ON reservations (created_at) WHERE charged > 0;
CREATE INDEX reservations_by_key ON reservations (owner, idempotency_key, created_at) WHERE idempotency_key <> '';
CREATE INDEX reservations_ended ON reservations (ended_at) WHERE state <> 'held';
COMMIT;
PRAGMA application_id = 1212437069; PRAGMA user_version = 2;
