{{/*
The rows of a rehearsal. ../traces/rows.sql states the contract.
The columns left out here (user_id, client_ip, screen, labels, items) are generated from their types.
*/ -}}
WITH {{.Vary "lot"}} AS lot
SELECT
    _n,
    _rev,
    fromUnixTimestamp64Milli({{.Millis "_n"}}, 'UTC') AS at,
    {{.Tenant "_n"}} AS tenant,
    ['view', 'view', 'view', 'view', 'click', 'click', 'purchase', 'error'][1 + {{.Pick "_n" "kind"}} % 8] AS kind,
    concat('https://shop-', toString(tenant), '.example/search?q=', replaceAll({{.Text "query" 0.1}}, ' ', '+')) AS url,
    if(lot % 3 = 0, NULL, 'https://search.example/') AS referrer,
    ['US', 'DE', 'IN', 'BR', 'JP', 'NG', ''][1 + lot % 7] AS country,
    toDecimal64(if(kind = 'purchase', lot % 50000, 0), 4) / 100 AS amount,
    if(kind = 'error', nan, lot % 30000 / 10) AS load_ms,
    lot % 19 = 0 AS `is bot`,
    toDateTime(at) + lot % 30 AS received_at
FROM {{.Numbers}}
