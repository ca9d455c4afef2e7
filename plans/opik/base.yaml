# yaml-language-server: $schema=../../docs/plan.schema.json
#
# What the cutovers of Opik's traces and spans share. It is not a plan by itself.
version: 1
database: opik
cluster: "{cluster}"

signature:
  column: end_time
  old: Nullable(DateTime64(9, 'UTC'))
  new: DateTime64(6, 'UTC')

# Only the columns that differ. The rest map by name.
columns:
  start_time: &microseconds
    old: DateTime64(9, 'UTC')
    new: DateTime64(6, 'UTC')
    lossy: true
    reason: Nanoseconds are cut to microseconds.
  created_at: *microseconds
  end_time:
    old: Nullable(DateTime64(9, 'UTC'))
    new: DateTime64(6, 'UTC')
    forward: coalesce(toDateTime64(end_time, 6, 'UTC'), toDateTime64(0, 6, 'UTC'))
    back: nullIf(end_time, toDateTime64(0, 6, 'UTC'))
    lossy: true
    reason: >-
      An absent end time is stored as the epoch, so a stored epoch reads as absent too.
      Nanoseconds are cut to microseconds.
  ttft:
    old: Nullable(Float64)
    new: Float64
    forward: coalesce(ttft, nan)
    back: if(isNaN(ttft), NULL, ttft)
    lossy: true
    reason: An absent time to first token is stored as NaN, so a stored NaN reads as absent too.
  is_deleted:
    old: none
    new: UInt8
    reason: The successor's tombstone flag. Copied rows take its default, 0.
  duration:
    old: Nullable(Float64)
    new: Float64
    reason: Derived, so not copied. An unknown duration is NaN instead of NULL.
  id_at:
    old: DateTime('UTC')
    new: DateTime64(0, 'UTC')
    reason: Derived, so not copied. The wider type holds the ids that lie after 2106.

# The server's clock is in created_at on ingest, and in last_updated_at on update.
changes:
  written: [created_at, last_updated_at]
  deleted:
    table: deletion_events_local
    time: event_time
    key: {workspace_id: workspace_id, project_id: project_id, id: deleted_id}

gates:
  backup-taken:
    ask: A backup of the table exists, and a restore from it has been tried.
  ddl-frozen:
    ask: No migration will alter either table from now until finalize.
  capture-enabled:
    ask: Every backend records this table's deletes in deletion_events_local.
  columns-non-nullable:
    ask: Every backend has restarted with the flag that stores an absent end_time as the epoch and an absent ttft as NaN.
    expires: 2h
  retention-paused:
    ask: Retention jobs are paused, and none is still running.
    expires: 2h
  daos-retargeted:
    ask: Every backend has restarted with the wrap flag on, and sends its deletes to the local table.
    expires: 2h
  maintenance:
    ask: A maintenance window is open. Requests may fail for a moment while tables change names.
    expires: 2h
  flag-reverted:
    ask: Every backend has restarted with the non-nullable flag off, and stores absent values as NULL again.
    expires: 2h

stages:
  - name: backfill
    uses: copy
    requires:
      - schema-parity
      - empty-successor
      - free-disk: 2.0
      - &bridge-has-projects
        name: bridge-has-projects
        sql: bridge_has_projects.sql.tmpl
        expect: 0
        fix: Upgrade the backends that record deletes without a project, then remove those events from the bridge.
      - name: far-future-ids
        sql: far_future_ids.sql.tmpl
        audit: true
    confirm: [backup-taken, ddl-frozen, capture-enabled]

  - name: catch-up
    uses: catch-up

  - name: verify
    uses: verify

  - name: exchange
    uses: exchange
    requires: [replication-settled, *bridge-has-projects]
    confirm: [columns-non-nullable, retention-paused]
    before:
      - Write down when the first backend took the non-nullable flag. The repair after a rollback needs that time.
    after:
      - Retention jobs may run again.
      - Keep deletion capture on and DDL frozen through the soak.

  - name: wrap
    uses: wrap
    with:
      sharding_key: sipHash64(project_id)
    confirm: [daos-retargeted, maintenance]
    before:
      - Turn the wrap flag on first. Deletes fail from then until the wrap is done, so keep that time short.
    after:
      - Relabel the parts dashboards and alerts. The parts now belong to the local table.

rollback:
  A:
    confirm: [discard-copy]
  B:
    confirm: [maintenance]
    after:
      - &revert-columns Turn the non-nullable flag off and restart every backend, then run the repair.
  C:
    confirm: [maintenance]
    after:
      - &revert-wrap Turn the wrap flag off and restart every backend. Deletes fail until then.
      - &relabel Point the parts dashboards and alerts back at the live table.
      - *revert-columns
  unwrap:
    confirm: [maintenance]
    after: [*revert-wrap, *relabel]
  discard_writes: [write-loss-accepted]

  # While the non-nullable flag is on, the application writes the epoch and NaN where the old
  # table means NULL. Older rows can hold a real epoch, so only the operator's window is touched.
  repair:
    window: [created_at, last_updated_at]
    set:
      - column: end_time
        to: "NULL"
        where: end_time = toDateTime64(0, 9, 'UTC')
      - column: ttft
        to: "NULL"
        where: isNaN(ttft)
    confirm: [flag-reverted]
    before:
      - The window runs from when the first backend took the flag until the last one dropped it.
    after:
      - Negative durations can remain. Those rows ended before they started, and hold no sentinel.

finalize:
  soak: 336h
  confirm: [soak-complete]
  early: [soak-cut-short]
  contested: [contested-reviewed]
  after:
    - Turn deletion capture off for this table, and lift the DDL freeze.

migrations:
  database: ${ANALYTICS_DB_DATABASE_NAME}
  author: opik
