# yaml-language-server: $schema=../docs/plan.schema.json
#
# Moves Opik's traces to a table with weekly partitions and no Nullable columns.
# The conversions, stages and gates are in opik/base.yaml.
version: 1
name: traces
extends: opik/base.yaml

tables:
  live: traces
  successor: traces_local_v2

differences:
  - in: partition-key
    old: none
    reason: The successor has a partition for each week of id_at.
  - in: expression duration
    reason: The successor reads an epoch start or end as unknown, and gives NaN.
  - in: expression id_at
    reason: The successor's does not wrap after 2106.

changes:
  deleted:
    where: source_table = 'traces'

migrations:
  baseline: "000114" # the last of Opik's migrations that shapes traces_local_v2

rehearsal:
  schema: ../examples/traces/schema.sql
  rows: ../examples/traces/rows.sql
