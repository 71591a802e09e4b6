SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.events (
    "position" bigint NOT NULL,
    record text NOT NULL
);


CREATE TABLE public.freezes (
    "position" bigint NOT NULL,
    record text NOT NULL
);


CREATE TABLE public.reservations (
    id text NOT NULL,
    kind text NOT NULL,
    state text NOT NULL,
    class text NOT NULL,
    cluster text NOT NULL,
    host text NOT NULL,
    shape text NOT NULL,
    count bigint NOT NULL,
    names text NOT NULL,
    unseen text NOT NULL,
    note text NOT NULL,
    owner text NOT NULL,
    idempotency_key text NOT NULL,
    fingerprint text NOT NULL,
    created_at bigint,
    expires_at bigint,
    ended_at bigint,
    charged bigint NOT NULL
);


CREATE TABLE public.samples (
    "position" bigint NOT NULL,
    record text NOT NULL
);


CREATE TABLE public.store (
    created_at bigint NOT NULL,
    schema_version bigint NOT NULL,
    epoch bigint NOT NULL,
    leased_until timestamp with time zone NOT NULL
);


COPY public.events ("position", record) FROM stdin;
1798221378628471	{"id":1798221378628471,"kind":"granted","host":"nas","class":"small","actor":"ops","subject":"1","at":"2026-12-25T17:56:18.62847159Z","message":"a hold for no cluster was granted 1 of class small","lastAt":"2026-12-25T17:56:18.62847159Z"}
1798221379755785	{"id":1798221379755785,"kind":"granted","host":"nas","cluster":"batch","class":"small","actor":"ops","subject":"2","at":"2026-12-25T17:56:19.75578518Z","message":"cluster batch was granted 2 of class small","lastAt":"2026-12-25T17:56:19.75578518Z"}
1798221379849701	{"id":1798221379849701,"kind":"frozen","cluster":"dev","actor":"ops","subject":"01a2ae58-b8e4-7b84-8294-b91e5fbe6a86","at":"2026-12-25T17:56:19.849701451Z","message":"growth of dev is paused: an upgrade","lastAt":"2026-12-25T17:56:19.849701451Z"}
1798221379876492	{"id":1798221379876492,"kind":"machine-added","host":"nas","cluster":"batch","class":"small","subject":"batch-1-5t1qf8","at":"2026-12-25T17:56:19.876492739Z","message":"cluster batch added machine batch-1-5t1qf8 (2 vCPUs, 4 GiB) on host nas","lastAt":"2026-12-25T17:56:19.876492739Z","cpus":2,"memory":4294967296}
1798221379876522	{"id":1798221379876522,"kind":"machine-added","host":"nas","cluster":"batch","class":"small","subject":"batch-0-gvp7zr","at":"2026-12-25T17:56:19.876522524Z","message":"cluster batch added machine batch-0-gvp7zr (2 vCPUs, 4 GiB) on host nas","lastAt":"2026-12-25T17:56:19.876522524Z","cpus":2,"memory":4294967296}
1798221379640253	{"id":1798221379640253,"kind":"granted","host":"nas","class":"small","actor":"ops","subject":"2","at":"2026-12-25T17:56:19.640253239Z","message":"a hold for no cluster was granted 2 of class small","lastAt":"2026-12-25T17:56:19.640253239Z"}
1798221379654251	{"id":1798221379654251,"kind":"granted","host":"nas","cluster":"dev","class":"small","actor":"ops","subject":"1","at":"2026-12-25T17:56:19.65425123Z","message":"cluster dev was granted 1 of class small","lastAt":"2026-12-25T17:56:19.65425123Z"}
1798221379665401	{"id":1798221379665401,"kind":"granted","host":"nas","cluster":"batch","class":"small","actor":"ops","subject":"1","at":"2026-12-25T17:56:19.665401351Z","message":"cluster batch was granted 1 of class small","lastAt":"2026-12-25T17:56:19.665401351Z"}
\.


COPY public.freezes ("position", record) FROM stdin;
0	{"id":"01a2ae58-b8e4-7b84-8294-b91e5fbe6a86","cluster":"dev","until":"2026-12-25T20:56:19.812756167Z","note":"an upgrade","owner":"ops","createdAt":"2026-12-25T17:56:19.812756167Z"}
\.


COPY public.reservations (id, kind, state, class, cluster, host, shape, count, names, unseen, note, owner, idempotency_key, fingerprint, created_at, expires_at, ended_at, charged) FROM stdin;
01a2ae58-b43c-780f-a6bc-3f535a473920	hold	expired	small		nas	{"cpus":2,"memory_bytes":4294967296,"disks":[{"pool":"tank","size_bytes":42949672960}]}	1	[]	[]		ops			1798221378620529694	1798221379620529694	1798221379620529694	0
01a2ae58-b82d-7ce0-abc0-f40c61dfa406	hold	released	small		nas	{"cpus":2,"memory_bytes":4294967296,"disks":[{"pool":"tank","size_bytes":42949672960}]}	2	[]	[]		ops			1798221379629845578	1798221679629845578	1798221379640759016	0
01a2ae58-b844-79ea-b2b6-1259ad97b9ac	hold	held	small	dev	nas	{"cpus":2,"memory_bytes":4294967296,"disks":[{"pool":"tank","size_bytes":42949672960}]}	1	[]	[]	it's "kept", café	ops	nightly-1	976e1b3b70aa86e3eb0271fd27168f84fe802b726459f3abaa9ea9d440a658d4	1798221379652651486	1798228579652651486	\N	1
01a2ae58-b846-78cb-8b0f-003b54937f3a	machines	fulfilled	small	batch	nas	{"cpus":2,"memory_bytes":4294967296,"disks":[{"pool":"tank","size_bytes":42949672960}]}	1	["batch-0"]	[]		ops			1798221379654577080	1798224979654577080	1798221379666579326	0
01a2ae58-b89c-7182-a243-a2ef4fd83578	machines	held	small	batch	nas	{"cpus":2,"memory_bytes":4294967296,"disks":[{"pool":"tank","size_bytes":42949672960}]}	2	["batch-1","batch-never-made"]	["batch-never-made"]		ops			1798221379740101353	1798224979740101353	\N	1
\.


COPY public.samples ("position", record) FROM stdin;
1798221300	{"at":"2026-12-25T17:55:00Z","memory":{"batch":68719476736,"dev":64424509440}}
\.


COPY public.store (created_at, schema_version, epoch, leased_until) FROM stdin;
1798221378209803743	2	1	2026-12-25 17:56:19.930649+00
\.


ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY ("position");


ALTER TABLE ONLY public.freezes
    ADD CONSTRAINT freezes_pkey PRIMARY KEY ("position");


ALTER TABLE ONLY public.reservations
    ADD CONSTRAINT reservations_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.samples
    ADD CONSTRAINT samples_pkey PRIMARY KEY ("position");


CREATE INDEX reservations_by_key ON public.reservations USING btree (owner, idempotency_key, created_at) WHERE (idempotency_key <> ''::text);


CREATE INDEX reservations_charged ON public.reservations USING btree (created_at) WHERE (charged > 0);


CREATE INDEX reservations_ended ON public.reservations USING btree (ended_at) WHERE (state <> 'held'::text);


