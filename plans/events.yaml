# yaml-language-server: $schema=../docs/plan.schema.json
#
# Changes the ORDER BY of a plain MergeTree event log. No column differs, and the
# application announces no deletes. Start from this plan for a table of your own.
version: 1
name: events
database: analytics

tables:
  live: events
  successor: events_v2

signature:
  key: sorting
  old: at, kind
  new: tenant, kind, at

differences:
  - in: sorting-key
    old: at, kind
    new: tenant, kind, at
    reason: Readers filter by tenant first.

changes:
  written: [received_at]

gates:
  backup-taken:
    ask: A backup of the table exists, and a restore from it has been tried.

stages:
  - {name: backfill, uses: copy, confirm: [backup-taken]}
  - {name: catch-up, uses: catch-up}
  - {name: verify, uses: verify}
  - {name: exchange, uses: exchange}

finalize:
  soak: 72h

rehearsal:
  schema: ../examples/events/schema.sql
  rows: ../examples/events/rows.sql
