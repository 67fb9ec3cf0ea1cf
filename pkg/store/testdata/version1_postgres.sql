-- The SQLite database beside this, as the release of schema version 1 copied it to PostgreSQL. Never edit it.
CREATE TABLE tickrun_audit (
    id bigint NOT NULL,
    created_at bigint NOT NULL,
    actor text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    detail text NOT NULL
);
ALTER TABLE tickrun_audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tickrun_audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE tickrun_channels (
    name text NOT NULL COLLATE pg_catalog."C",
    spec text NOT NULL,
    next_at bigint NOT NULL,
    through_id bigint NOT NULL,
    sent_at bigint NOT NULL,
    failures bigint NOT NULL,
    error text NOT NULL
);
CREATE TABLE tickrun_groups (
    name text NOT NULL COLLATE pg_catalog."C",
    run_limit bigint NOT NULL
);
CREATE TABLE tickrun_leases (
    id bigint NOT NULL,
    node text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL
);
CREATE TABLE tickrun_links (
    kind text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C",
    task_id bigint NOT NULL
);
CREATE TABLE tickrun_live (
    id bigint NOT NULL,
    task_id bigint NOT NULL,
    number bigint NOT NULL,
    start_offset bigint NOT NULL,
    end_offset bigint NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE tickrun_live ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tickrun_live_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE tickrun_nodes (
    name text NOT NULL COLLATE pg_catalog."C",
    seen_at bigint NOT NULL,
    last_tick bigint NOT NULL,
    detail text NOT NULL
);
CREATE TABLE tickrun_outbox (
    id bigint NOT NULL,
    channel text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    event text NOT NULL
);
ALTER TABLE tickrun_outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tickrun_outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE tickrun_runs (
    started_at bigint NOT NULL,
    task_id bigint NOT NULL,
    number bigint NOT NULL,
    outcome text NOT NULL COLLATE pg_catalog."C",
    detail text NOT NULL,
    output_size bigint NOT NULL,
    output bytea
);
CREATE TABLE tickrun_seats (
    task_id bigint NOT NULL,
    group_name text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE tickrun_sessions (
    hash text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    token text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL
);
CREATE TABLE tickrun_settings (
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE tickrun_states (
    id bigint NOT NULL,
    revision bigint NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    deleted smallint DEFAULT 0 NOT NULL,
    kind smallint DEFAULT 0 NOT NULL,
    placement bigint DEFAULT 0 NOT NULL,
    timeout_ms bigint DEFAULT 0 NOT NULL,
    group_name text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    status smallint DEFAULT 0 NOT NULL,
    number bigint DEFAULT 0 NOT NULL,
    lease_id bigint DEFAULT 0 NOT NULL,
    stop_at bigint DEFAULT 0 NOT NULL,
    paused_until bigint DEFAULT 0 NOT NULL,
    due_at bigint DEFAULT 0 NOT NULL,
    overdue_at bigint DEFAULT 0 NOT NULL,
    overdue_told smallint DEFAULT 0 NOT NULL,
    failing smallint DEFAULT 0 NOT NULL,
    last_failure bigint DEFAULT 0 NOT NULL,
    last_run_at bigint DEFAULT 0 NOT NULL,
    exectime_us bigint DEFAULT 0 NOT NULL,
    state text NOT NULL
)
WITH (fillfactor='33');
CREATE TABLE tickrun_tasks (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    folded_name text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    spec text NOT NULL
);
CREATE TABLE tickrun_tokens (
    hash text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL COLLATE pg_catalog."C",
    created_by text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE tickrun_totals (
    shard bigint NOT NULL,
    totals text NOT NULL
);
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (1, 1798882037046, '--tasks', 'group.create', 'reports', 'limit 2');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (2, 1798882037046, '--tasks', 'channel.create', 'ops', 'webhook ${secret:OPS_URL}');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (3, 1798882037046, '--tasks', 'task.create', '备份', '30 2 * * *: echo done');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (4, 1798882037046, '--tasks', 'task.create', 'retrying', 'no schedule: exit 3');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (5, 1798882037046, '--tasks', 'task.create', 'failing', 'no schedule: exit 4');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (6, 1798882037046, '--tasks', 'task.create', 'child', 'no schedule: true');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (7, 1798882037046, '--tasks', 'task.create', 'paused', '@hourly: POST https://shop.example/sync');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (8, 1798882037046, '--tasks', 'task.create', 'running', 'no schedule: echo so far; sleep 60');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (9, 1798882037046, '--tasks', 'task.create', 'deleted', 'no schedule: true');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (10, 1798882038053, 'TICKRUN_TOKEN', 'task.run', '备份', 'run #1 for slot 2027-01-02T09:27:18Z');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (11, 1798882038069, 'TICKRUN_TOKEN', 'task.run', 'retrying', 'run #1 for slot 2027-01-02T09:27:18Z');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (12, 1798882038078, 'TICKRUN_TOKEN', 'task.run', 'failing', 'run #1 for slot 2027-01-02T09:27:18Z');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (13, 1798882038088, 'TICKRUN_TOKEN', 'task.run', 'deleted', 'run #1 for slot 2027-01-02T09:27:18Z');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (14, 1798882038097, 'TICKRUN_TOKEN', 'task.delete', 'deleted', 'no schedule: true');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (15, 1798882038104, 'TICKRUN_TOKEN', 'task.backfill', 'paused', '3 slots from 2027-01-01T00:00:00Z to 2027-01-01T02:00:01Z');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (16, 1798882038109, 'TICKRUN_TOKEN', 'task.pause', 'paused', 'with no end: upgrade');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (17, 1798882038114, 'TICKRUN_TOKEN', 'token.create', 'grafana', 'role read, with no end');
INSERT INTO tickrun_audit OVERRIDING SYSTEM VALUE VALUES (18, 1798882038119, 'TICKRUN_TOKEN', 'task.run', 'running', 'run #1 for slot 2027-01-02T09:27:18Z');
INSERT INTO tickrun_channels VALUES ('ops', '{"name":"ops","type":"webhook","url":"${secret:OPS_URL}","secret":"${secret:OPS_KEY}"}', 1798882043081, 1, 0, 1, 'secret OPS_URL is missing or empty on this node; set TICKRUN_SECRET_OPS_URL, or put a file OPS_URL in --secrets-dir');
INSERT INTO tickrun_groups VALUES ('reports', 2);
INSERT INTO tickrun_leases VALUES (8852782052730494607, 'a', 1798882098054);
INSERT INTO tickrun_links VALUES ('tag', 'db', 1);
INSERT INTO tickrun_links VALUES ('parent', 'failing', 4);
INSERT INTO tickrun_links VALUES ('parent', '备份', 4);
INSERT INTO tickrun_links VALUES ('group', 'reports', 6);
INSERT INTO tickrun_live OVERRIDING SYSTEM VALUE VALUES (1, 6, 1, 0, 7, '\x736f206661720a');
INSERT INTO tickrun_nodes VALUES ('a', 1798882037045, 0, '{"name":"a","version":"dev","labels":{"node":"a"}}');
INSERT INTO tickrun_outbox OVERRIDING SYSTEM VALUE VALUES (1, 'ops', 1798882038080, '{"kind":"failure","task":"failing","at":"2027-01-02T09:27:18.08Z","number":1,"outcome":"failed","detail":"exit status 4"}');
INSERT INTO tickrun_runs VALUES (1798882038054, 1, 1, 'succeeded', '{"slot":1798882038000,"finished_at":1798882038059,"exectime":0.005959,"attempt":1,"cause":"manual","node":"a","exit_code":0}', 5, '\x646f6e650a');
INSERT INTO tickrun_runs VALUES (1798882038069, 2, 1, 'failed', '{"slot":1798882038000,"finished_at":1798882038070,"exectime":0.001128,"attempt":1,"cause":"manual","node":"a","exit_code":3,"error":"exit status 3"}', 0, '\x');
INSERT INTO tickrun_runs VALUES (1798882038079, 3, 1, 'failed', '{"slot":1798882038000,"finished_at":1798882038079,"exectime":0.000974,"attempt":1,"cause":"manual","node":"a","exit_code":4,"error":"exit status 4"}', 0, '\x');
INSERT INTO tickrun_runs VALUES (1798882038089, 7, 1, 'succeeded', '{"slot":1798882038000,"finished_at":1798882038090,"exectime":0.001035,"attempt":1,"cause":"manual","node":"a","exit_code":0}', 0, '\x');
INSERT INTO tickrun_seats VALUES (6, 'reports');
INSERT INTO tickrun_settings VALUES ('hold', 'null');
INSERT INTO tickrun_settings VALUES ('seats', 'null');
INSERT INTO tickrun_settings VALUES ('prune', 'null');
INSERT INTO tickrun_settings VALUES ('schema', '1');
INSERT INTO tickrun_states VALUES (1, 3, 1, 0, 0, 0, 1200000, '', 0, 1, 0, 0, 0, 1798914756201, 1798914846201, 0, 0, 0, 1798882038054, 5959, '{"number":1,"next_slot":1798914600000,"runs":1,"last_success_at":1798882038059,"last_run_at":1798882038054,"free_since":1798882038061,"exectime_us":5959,"recent":"s"}');
INSERT INTO tickrun_states VALUES (2, 3, 1, 0, 0, 0, 0, '', 2, 1, 0, 0, 0, 1798885638071, 1798885728071, 0, 1, 1, 1798882038069, 1128, '{"number":1,"retry":{"slot":1798882038000,"due":1798885638071,"attempt":2,"cause":"manual","outcome":"failed","error":"exit status 3"},"runs":1,"failures":1,"consecutive_failures":1,"last_failure":1,"last_run_at":1798882038069,"free_since":1798882038071,"exectime_us":1128,"recent":"f"}');
INSERT INTO tickrun_states VALUES (3, 3, 1, 0, 0, 0, 0, '', 2, 1, 0, 0, 0, 4503599627370496, 4503599627370496, 0, 1, 1, 1798882038079, 974, '{"number":1,"runs":1,"failures":1,"consecutive_failures":1,"last_failure":1,"last_run_at":1798882038079,"free_since":1798882038080,"exectime_us":974,"recent":"f","failure_told":true}');
INSERT INTO tickrun_states VALUES (4, 2, 1, 0, 0, 7616900266770818207, 0, '', 0, 0, 0, 0, 0, 1798882038080, 1798882128080, 0, 0, 0, 0, 0, '{"chain":{"slot":1798882038000,"due":1798882038080},"parents":["备份"]}');
INSERT INTO tickrun_states VALUES (5, 2, 1, 0, 1, 0, 0, '', 0, 0, 0, 0, 4503599627370496, 4503599627370496, 4503599627370496, 0, 0, 0, 0, 0, '{"backfill":{"next":1798761600000,"last":1798768800000,"total":3,"due":1798882038104,"schedule":"@hourly"},"pause":{"by":"TICKRUN_TOKEN","reason":"upgrade","since":1798882038109,"until":4503599627370496}}');
INSERT INTO tickrun_states VALUES (6, 2, 1, 0, 0, 0, 0, 'reports', 1, 1, 8852782052730494607, 0, 0, 1798882038119, 4503599627370496, 0, 0, 0, 0, 0, '{"number":1,"current":{"slot":1798882038000,"due":1798882038119,"started_at":1798882038120,"attempt":1,"cause":"manual","node":"a","lease":8852782052730494607,"seated":true}}');
INSERT INTO tickrun_states VALUES (7, 4, 2, 1, 0, 0, 0, '', 0, 1, 0, 0, 0, 4503599627370496, 4503599627370496, 0, 0, 0, 1798882038089, 1035, '{"number":1,"runs":1,"last_success_at":1798882038090,"last_run_at":1798882038089,"free_since":1798882038090,"exectime_us":1035,"recent":"s"}');
INSERT INTO tickrun_tasks VALUES (1, '备份', '备份', 1, '{"name":"备份","tags":["db"],"schedule":"30 2 * * *","timezone":"Asia/Shanghai","jitter":"5m","command":"echo done","dir":"/","env":{"A":"b"},"timeout":"20m"}');
INSERT INTO tickrun_tasks VALUES (2, 'retrying', 'retrying', 1, '{"name":"retrying","command":"exit 3","retries":2,"retry_delay":"1h"}');
INSERT INTO tickrun_tasks VALUES (3, 'failing', 'failing', 1, '{"name":"failing","command":"exit 4"}');
INSERT INTO tickrun_tasks VALUES (4, 'child', 'child', 1, '{"name":"child","after":["备份","failing"],"after_failure":["failing"],"command":"true","runs_on":{"region":"eu"}}');
INSERT INTO tickrun_tasks VALUES (5, 'paused', 'paused', 1, '{"name":"paused","schedule":"@hourly","http":{"method":"POST","url":"https://shop.example/sync","body":"x"},"missed":"all","overlap":"queue"}');
INSERT INTO tickrun_tasks VALUES (6, 'running', 'running', 1, '{"name":"running","command":"echo so far; sleep 60","group":"reports"}');
INSERT INTO tickrun_tasks VALUES (7, 'deleted', '', 2, '');
INSERT INTO tickrun_tokens VALUES ('77a379679fdcf080bee4199353e0fe58d96d5a62bd92406a4a23874e55980274', 'grafana', 'read', 'TICKRUN_TOKEN', 1798882038114, 4503599627370496);
INSERT INTO tickrun_totals VALUES (0, '{"outcomes":{"failed":2,"succeeded":2},"exectime":{"counts":[4,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"sum":0.009095999999999998},"lateness":{"counts":[4,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"sum":0.003},"hours":{"1798880400000":{"runs":4,"failures":2}}}');
INSERT INTO tickrun_totals VALUES (1, '{}');
INSERT INTO tickrun_totals VALUES (2, '{}');
INSERT INTO tickrun_totals VALUES (3, '{}');
INSERT INTO tickrun_totals VALUES (4, '{}');
INSERT INTO tickrun_totals VALUES (5, '{}');
INSERT INTO tickrun_totals VALUES (6, '{}');
INSERT INTO tickrun_totals VALUES (7, '{}');
INSERT INTO tickrun_totals VALUES (8, '{}');
INSERT INTO tickrun_totals VALUES (9, '{}');
INSERT INTO tickrun_totals VALUES (10, '{}');
INSERT INTO tickrun_totals VALUES (11, '{}');
INSERT INTO tickrun_totals VALUES (12, '{}');
INSERT INTO tickrun_totals VALUES (13, '{}');
INSERT INTO tickrun_totals VALUES (14, '{}');
INSERT INTO tickrun_totals VALUES (15, '{}');
SELECT pg_catalog.setval('tickrun_audit_id_seq', 18, true);
SELECT pg_catalog.setval('tickrun_live_id_seq', 1, true);
SELECT pg_catalog.setval('tickrun_outbox_id_seq', 1, true);
ALTER TABLE ONLY tickrun_audit
    ADD CONSTRAINT tickrun_audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tickrun_channels
    ADD CONSTRAINT tickrun_channels_pkey PRIMARY KEY (name);
ALTER TABLE ONLY tickrun_groups
    ADD CONSTRAINT tickrun_groups_pkey PRIMARY KEY (name);
ALTER TABLE ONLY tickrun_leases
    ADD CONSTRAINT tickrun_leases_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tickrun_links
    ADD CONSTRAINT tickrun_links_pkey PRIMARY KEY (kind, value, task_id);
ALTER TABLE ONLY tickrun_live
    ADD CONSTRAINT tickrun_live_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tickrun_nodes
    ADD CONSTRAINT tickrun_nodes_pkey PRIMARY KEY (name);
ALTER TABLE ONLY tickrun_outbox
    ADD CONSTRAINT tickrun_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tickrun_runs
    ADD CONSTRAINT tickrun_runs_pkey PRIMARY KEY (started_at, task_id, number);
ALTER TABLE ONLY tickrun_seats
    ADD CONSTRAINT tickrun_seats_pkey PRIMARY KEY (task_id);
ALTER TABLE ONLY tickrun_sessions
    ADD CONSTRAINT tickrun_sessions_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY tickrun_settings
    ADD CONSTRAINT tickrun_settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY tickrun_states
    ADD CONSTRAINT tickrun_states_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tickrun_tasks
    ADD CONSTRAINT tickrun_tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tickrun_tokens
    ADD CONSTRAINT tickrun_tokens_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY tickrun_totals
    ADD CONSTRAINT tickrun_totals_pkey PRIMARY KEY (shard);
CREATE INDEX tickrun_audit_subject ON tickrun_audit USING btree (subject, id);
CREATE INDEX tickrun_links_task ON tickrun_links USING btree (task_id);
CREATE INDEX tickrun_live_run ON tickrun_live USING btree (task_id, number);
CREATE INDEX tickrun_outbox_channel ON tickrun_outbox USING btree (channel, id);
CREATE INDEX tickrun_runs_outcome ON tickrun_runs USING btree (outcome, started_at, task_id, number) WHERE (outcome <> 'succeeded'::text);
CREATE UNIQUE INDEX tickrun_runs_task ON tickrun_runs USING btree (task_id, number);
CREATE INDEX tickrun_states_deleted ON tickrun_states USING btree (deleted) WHERE (deleted = 1);
CREATE INDEX tickrun_states_due ON tickrun_states USING btree (kind, due_at);
CREATE INDEX tickrun_states_failing ON tickrun_states USING btree (failing) WHERE (failing = 1);
CREATE INDEX tickrun_states_paused ON tickrun_states USING btree (paused_until) WHERE (paused_until > 0);
CREATE INDEX tickrun_states_placed ON tickrun_states USING btree (placement) WHERE (placement > 0);
CREATE INDEX tickrun_states_stop ON tickrun_states USING btree (stop_at) WHERE (stop_at > 0);
CREATE UNIQUE INDEX tickrun_tasks_name ON tickrun_tasks USING btree (name);
CREATE INDEX tickrun_tasks_search ON tickrun_tasks USING btree (id, folded_name, name);
CREATE UNIQUE INDEX tickrun_tokens_name ON tickrun_tokens USING btree (name);
