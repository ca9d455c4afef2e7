# yaml-language-server: $schema=../docs/plan.schema.json
#
# Moves Opik's spans to a table with weekly partitions, no Nullable columns and a shorter key.
# The stages, the gates and the conversions shared with traces are in opik/base.yaml.
version: 1
name: spans
extends: opik/base.yaml

tables:
  live: spans
  successor: spans_local_v2

columns:
  parent_span_id:
    old: String
    new: FixedString(36)
    forward: toFixedString(if(length(parent_span_id) = 36, toString(parent_span_id), ''), 36)
    # toString drops trailing zero bytes, and a shorter value would not come forward again.
    back: if(empty(parent_span_id), '', rightPad(toString(parent_span_id), 36, '\0'))
    lossy: true
    reason: A parent that is not 36 bytes long, such as a masked one, is no id and becomes empty.
  usage:
    old: Map(String, Int32)
    new: Map(String, Int64)
    reason: Token counts outgrow 32 bits. A rollback is refused while a count does not fit the old type.
  model: &few-values
    old: String
    new: LowCardinality(String)
    reason: It has few distinct values.
  provider: *few-values
  total_estimated_cost_version: *few-values

differences:
  - in: sorting-key
    old: workspace_id, project_id, trace_id, parent_span_id, id
    new: workspace_id, project_id, trace_id, id
    reason: A span that was stored under two parents becomes one row, and the newer version wins.
  - in: partition-key
    old: none
    reason: The successor has a partition for each week of id_at.
  - in: expression duration
    reason: The successor reads an epoch start or end as unknown, and gives NaN.
  - in: expression id_at
    reason: The successor's does not wrap after 2106.

changes:
  deleted:
    where: source_table = 'spans'

migrations:
  baseline: "000116" # the last of Opik's migrations that shapes spans_local_v2

rehearsal:
  schema: ../examples/spans/schema.sql
  rows: ../examples/spans/rows.sql
