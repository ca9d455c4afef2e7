{{/* The rows of a rehearsal. ../traces/rows.sql states the contract. */ -}}
WITH
    -- Five spans make a trace. Every 200th span reuses the id of the one before, in another project.
    _n % 200 = 1 AS reuses_id,
    toUInt64(_n - _n % 5) AS root,
    {{.Tenant "root"}} AS tenant,
    {{.Vary "lot"}} AS lot,
    {{.Millis "_n"}} * 1000000 + toInt64(lot % 1000000) AS began,
    _n % 5 > 2 AS calls_model
SELECT
    _n,
    _rev,
    {{.UUID "_n - reuses_id" "id"}} AS id,
    toString(reinterpretAsUUID(sipHash128('workspace', tenant))) AS workspace_id,
    toString(reinterpretAsUUID(sipHash128('project', tenant, reuses_id))) AS project_id,
    {{.UUID "root" "trace"}} AS trace_id,
    -- Some spans are sent again under another parent, which is a second live row in the old table.
    multiIf(_n % 4 = 0 AND _rev % 2 = 1, toString(reinterpretAsUUID(sipHash128('parent', _n))),
            _n % 37 = 0, repeat('*', 40),
            _n = root, '',
            {{.UUID "root" "id"}}) AS parent_span_id,
    if(calls_model, 'llm', ['general', 'tool', 'guardrail', 'unknown'][1 + _n % 4]) AS type,
    ['handle', 'retrieve', 'rerank', 'complete', 'judge'][1 + _n % 5] AS name,
    fromUnixTimestamp64Nano(began, 'UTC') AS start_time,
    if(lot % 9 = 0, NULL, addNanoseconds(start_time, lot % 2000000000)) AS end_time,
    concat('{"prompt":"', {{.Text "prompt" 0.6}}, '"}') AS input,
    concat('{"completion":"', {{.Text "completion" 0.4}}, '"}') AS output,
    concat('{"attempt":', toString(_rev), '}') AS metadata,
    if(lot % 5 = 0, ['cached'], []) AS tags,
    if(calls_model, map('prompt_tokens', lot % 4000, 'completion_tokens', if(lot % 211 = 0, 2147483647, lot % 900)), map()) AS usage,
    if(calls_model, ['small', 'medium', 'large'][1 + lot % 3], '') AS model,
    if(calls_model, ['hosted', 'local'][1 + tenant % 2], '') AS provider,
    toDecimal128(calls_model * (lot % 1000000), 12) / 7000000 AS total_estimated_cost,
    if(calls_model, '1.1', '') AS total_estimated_cost_version,
    start_time AS created_at,
    -- In every 60th span the two parents tie.
    fromUnixTimestamp64Milli({{.Millis "_n"}} + if(_n % 60 = 0, 0, toInt64(_rev)) * 1000, 'UTC') AS last_updated_at,
    concat('service-', toString(tenant)) AS created_by,
    created_by AS last_updated_by,
    if(lot % 43 = 0, '{"exception_type":"RateLimitError"}', '') AS error_info,
    10001 AS truncation_threshold,
    left(input, 40) AS input_slim,
    left(output, 40) AS output_slim,
    if(calls_model, lot % 90000 / 100, NULL) AS ttft,
    if(tenant % 9 = 4, 'experiment', 'sdk') AS source,
    if(tenant % 2 = 0, 'production', '') AS environment
FROM {{.Numbers}}
