{{/*
The rows of a rehearsal: one SELECT, written as a Go text/template.

The contract
  - It reads FROM {{.Numbers}}, which has the row number _n and the revision _rev (0 to 3), and selects
    both, beside any columns of the live table. Columns that it omits are generated from their types.
  - Values depend on _n and _rev alone: no now(), no rand(). The oracle computes them again.
  - The columns that both sorting keys have (in a plain MergeTree: either key) depend on _n alone, and
    differ for every _n. So do the inputs of a partition key, but they may repeat.
  - Revision 0 of rows 0 to .Rows-1 is loaded, then revision 1 of every 10th and revision 2 of every
    50th. A plain MergeTree also gets revision 0 of every 7th a second time.
  - The application writes every revision, also of rows from .Rows on. It sends each value as the
    plan's forward conversion gives it, and sets the version and the changes.written columns itself.

Sizes, with their defaults
  .Rows   .Tenants 200   .Weeks 40   .PayloadBytes 360   .FarFutureShare 0.04   .FarFutureWeeks 8   .Seed

Pieces of SQL, where N is SQL for a row number, such as "_n"
  .Pick N SALT       a UInt64 that is the same for every revision
  .Vary SALT         a UInt64 that changes with the revision
  .Tenant N          a skewed number below .Tenants
  .Millis N          when the row was made, in Unix milliseconds; no two rows share a second
  .UUID N SALT       a version 7 id of that time; some lie in the far future, some are of version 4
  .Text SALT SHARE   prose whose mean length is SHARE of .PayloadBytes
*/ -}}
WITH
    -- Every 200th trace reuses its neighbour's id, in another project.
    _n % 200 = 1 AS reuses_id,
    toUInt64(_n - reuses_id) AS origin,
    {{.Tenant "origin"}} AS tenant,
    {{.Vary "lot"}} AS lot,
    {{.Millis "_n"}} * 1000000 + toInt64({{.Pick "_n" "nanoseconds"}} % 1000000) AS began,
    {{.Text "question" 0.55}} AS question,
    {{.Text "answer" 0.45}} AS answer
SELECT
    _n,
    _rev,
    {{.UUID "origin" "id"}} AS id,
    toString(reinterpretAsUUID(sipHash128('workspace', tenant))) AS workspace_id,
    toString(reinterpretAsUUID(sipHash128('project', tenant, ({{.Pick "origin" "project"}} % 3 + reuses_id) % 3))) AS project_id,
    ['chat', 'rag_query', 'summarize', 'agent_run', 'classify'][1 + _n % 5] AS name,
    fromUnixTimestamp64Nano(began, 'UTC') AS start_time,
    -- A trace may not have ended, and a few hold a real epoch, which a rollback must not take for NULL.
    multiIf(lot % 7 = 0, NULL,
            lot % 499 = 0, fromUnixTimestamp64Nano(toInt64(0), 'UTC'),
            fromUnixTimestamp64Nano(began + toInt64(lot % 9000000000), 'UTC')) AS end_time,
    concat('{"messages":[{"role":"user","content":"', question, '"}]}') AS input,
    if(lot % 7 = 0, '', concat('{"answer":"', answer, '","tokens":', toString(lot % 900), '}')) AS output,
    concat('{"request":"', lower(hex(lot)), '","temperature":0.', toString(lot % 10), '}') AS metadata,
    arraySlice(['production', 'beta', 'reviewed'], 1, lot % 4) AS tags,
    -- A trace that is sent again gets a new created_at, perhaps in another week. Some versions tie.
    fromUnixTimestamp64Nano(began - if(_rev = 0 AND _n % 30 = 0, 700000000000000, 0), 'UTC') AS created_at,
    fromUnixTimestamp64Nano(began + if(_n % 70 = 0, 0, toInt64(_rev)) * 1000000000, 'UTC') AS last_updated_at,
    concat('user-', toString(tenant)) AS created_by,
    concat('user-', toString(tenant + _rev)) AS last_updated_by,
    if(lot % 41 = 0, '{"exception_type":"TimeoutError","message":"the model didn\'t answer"}', '') AS error_info,
    if(_n % 3 = 0, concat('thread-', toString(intDiv(_n, 12))), '') AS thread_id,
    if(lot % 53 = 0, 'hidden', 'default') AS visibility_mode,
    if(lot % 97 = 0, 64, 10001) AS truncation_threshold,
    left(question, 40) AS input_slim,
    left(answer, 40) AS output_slim,
    if(lot % 3 = 0, NULL, lot % 200000 / 100) AS ttft,
    ['sdk', 'sdk', 'sdk', 'experiment', 'playground', 'optimization', 'evaluator', 'unknown'][1 + _n % 8] AS source,
    ['', 'production', 'staging'][1 + tenant % 3] AS environment
FROM {{.Numbers}}
