-- Version 1, for all three databases. A dialect fills in the words in braces.
-- Times are milliseconds since the Unix epoch. Each statement can be repeated,
-- since MySQL cannot roll a half-made schema back.

CREATE TABLE IF NOT EXISTS tickrun_settings (
  name {key} NOT NULL PRIMARY KEY,
  value {text} NOT NULL
) {table};

-- What users define. A deleted task keeps its row, with no spec or folded name.
CREATE TABLE IF NOT EXISTS tickrun_tasks (
  id {id} NOT NULL PRIMARY KEY,
  name {key} NOT NULL,
  folded_name {key} NOT NULL,
  version BIGINT NOT NULL,
  spec {text} NOT NULL
) {table};
CREATE UNIQUE INDEX IF NOT EXISTS tickrun_tasks_name ON tickrun_tasks (name);
CREATE INDEX IF NOT EXISTS tickrun_tasks_search ON tickrun_tasks (id, folded_name, name);

-- Tags, groups and parents, by which tasks are looked up.
CREATE TABLE IF NOT EXISTS tickrun_links (
  kind {key} NOT NULL,
  value {key} NOT NULL,
  task_id BIGINT NOT NULL,
  PRIMARY KEY (kind, value, task_id)
) {table};
CREATE INDEX IF NOT EXISTS tickrun_links_task ON tickrun_links (task_id);

-- What runs change. Every column before state is derived, for queries. A claim
-- changes no indexed column, and the partial indexes are nearly empty.
CREATE TABLE IF NOT EXISTS tickrun_states (
  id {id} NOT NULL PRIMARY KEY,
  revision BIGINT NOT NULL,
  version BIGINT NOT NULL DEFAULT 0,
  deleted SMALLINT NOT NULL DEFAULT 0,
  kind SMALLINT NOT NULL DEFAULT 0,
  placement BIGINT NOT NULL DEFAULT 0,
  timeout_ms BIGINT NOT NULL DEFAULT 0,
  group_name {key} NOT NULL DEFAULT '',
  status SMALLINT NOT NULL DEFAULT 0,
  number BIGINT NOT NULL DEFAULT 0,
  lease_id BIGINT NOT NULL DEFAULT 0,
  stop_at BIGINT NOT NULL DEFAULT 0,
  paused_until BIGINT NOT NULL DEFAULT 0,
  due_at BIGINT NOT NULL DEFAULT 0,
  overdue_at BIGINT NOT NULL DEFAULT 0,
  overdue_told SMALLINT NOT NULL DEFAULT 0,
  failing SMALLINT NOT NULL DEFAULT 0,
  last_failure BIGINT NOT NULL DEFAULT 0,
  last_run_at BIGINT NOT NULL DEFAULT 0,
  exectime_us BIGINT NOT NULL DEFAULT 0,
  state {text} NOT NULL
) {hot table};
CREATE INDEX IF NOT EXISTS tickrun_states_due ON tickrun_states (kind, due_at);
CREATE INDEX IF NOT EXISTS tickrun_states_stop ON tickrun_states (stop_at) WHERE stop_at > 0;
CREATE INDEX IF NOT EXISTS tickrun_states_paused ON tickrun_states (paused_until) WHERE paused_until > 0;
CREATE INDEX IF NOT EXISTS tickrun_states_failing ON tickrun_states (failing) WHERE failing = 1;
CREATE INDEX IF NOT EXISTS tickrun_states_deleted ON tickrun_states (deleted) WHERE deleted = 1;
CREATE INDEX IF NOT EXISTS tickrun_states_placed ON tickrun_states (placement) WHERE placement > 0;

-- Finished runs. Rows are added and pruned, never changed.
CREATE TABLE IF NOT EXISTS tickrun_runs (
  started_at BIGINT NOT NULL,
  task_id BIGINT NOT NULL,
  number BIGINT NOT NULL,
  outcome {key} NOT NULL,
  detail {text} NOT NULL,
  output_size BIGINT NOT NULL,
  output {blob},
  PRIMARY KEY (started_at, task_id, number)
) {table};
CREATE UNIQUE INDEX IF NOT EXISTS tickrun_runs_task ON tickrun_runs (task_id, number);
CREATE INDEX IF NOT EXISTS tickrun_runs_outcome ON tickrun_runs (outcome, started_at, task_id, number) WHERE outcome <> 'succeeded';

-- Pieces of the output of long runs in progress.
CREATE TABLE IF NOT EXISTS tickrun_live (
  id {serial},
  task_id BIGINT NOT NULL,
  number BIGINT NOT NULL,
  start_offset BIGINT NOT NULL,
  end_offset BIGINT NOT NULL,
  data {blob} NOT NULL
) {table};
CREATE INDEX IF NOT EXISTS tickrun_live_run ON tickrun_live (task_id, number);

CREATE TABLE IF NOT EXISTS tickrun_leases (
  id {id} NOT NULL PRIMARY KEY,
  node {key} NOT NULL,
  expires_at BIGINT NOT NULL
) {table};

CREATE TABLE IF NOT EXISTS tickrun_nodes (
  name {key} NOT NULL PRIMARY KEY,
  seen_at BIGINT NOT NULL,
  last_tick BIGINT NOT NULL,
  detail {text} NOT NULL
) {table};

CREATE TABLE IF NOT EXISTS tickrun_totals (
  shard {id} NOT NULL PRIMARY KEY,
  totals {text} NOT NULL
) {table};

CREATE TABLE IF NOT EXISTS tickrun_groups (
  name {key} NOT NULL PRIMARY KEY,
  run_limit BIGINT NOT NULL
) {table};

-- One row for each run in progress that counts against a group.
CREATE TABLE IF NOT EXISTS tickrun_seats (
  task_id {id} NOT NULL PRIMARY KEY,
  group_name {key} NOT NULL
) {table};

CREATE TABLE IF NOT EXISTS tickrun_channels (
  name {key} NOT NULL PRIMARY KEY,
  spec {text} NOT NULL,
  next_at BIGINT NOT NULL,
  through_id BIGINT NOT NULL,
  sent_at BIGINT NOT NULL,
  failures BIGINT NOT NULL,
  error {text} NOT NULL
) {table};

CREATE TABLE IF NOT EXISTS tickrun_outbox (
  id {serial},
  channel {key} NOT NULL,
  created_at BIGINT NOT NULL,
  event {text} NOT NULL
) {table};
CREATE INDEX IF NOT EXISTS tickrun_outbox_channel ON tickrun_outbox (channel, id);

CREATE TABLE IF NOT EXISTS tickrun_tokens (
  hash {key} NOT NULL PRIMARY KEY,
  name {key} NOT NULL,
  role {key} NOT NULL,
  created_by {key} NOT NULL,
  created_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL
) {table};
CREATE UNIQUE INDEX IF NOT EXISTS tickrun_tokens_name ON tickrun_tokens (name);

-- Console sessions, and the one-time codes that start them.
CREATE TABLE IF NOT EXISTS tickrun_sessions (
  hash {key} NOT NULL PRIMARY KEY,
  kind {key} NOT NULL,
  token {key} NOT NULL,
  expires_at BIGINT NOT NULL
) {table};

CREATE TABLE IF NOT EXISTS tickrun_audit (
  id {serial},
  created_at BIGINT NOT NULL,
  actor {key} NOT NULL,
  action {key} NOT NULL,
  subject {key} NOT NULL,
  detail {text} NOT NULL
) {table};
CREATE INDEX IF NOT EXISTS tickrun_audit_subject ON tickrun_audit (subject, id);

GO createRows;
