-- An event log whose readers have come to filter by tenant, not by time.
-- Clients resend events, so rows that are equal in every column are normal and each one counts.

CREATE TABLE events
(
    at          DateTime64(3, 'UTC'),
    tenant      UInt32,
    user_id     UUID,
    kind        Enum8('view' = 1, 'click' = 2, 'purchase' = 3, 'error' = 4),
    url         String,
    referrer    Nullable(String),
    country     LowCardinality(String),
    client_ip   IPv6,
    amount      Decimal(18, 4),
    load_ms     Float32,
    screen      Tuple(width UInt16, height UInt16),
    labels      Map(String, String),
    items       Nested(sku String, quantity UInt16),
    `is bot`    Bool,
    received_at DateTime('UTC') DEFAULT now(),
    host        String MATERIALIZED domain(url)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(at)
ORDER BY (at, kind)
TTL toDateTime(at) + INTERVAL 2 YEAR;

-- The successor differs only in its ORDER BY.
CREATE TABLE events_v2
(
    at          DateTime64(3, 'UTC'),
    tenant      UInt32,
    user_id     UUID,
    kind        Enum8('view' = 1, 'click' = 2, 'purchase' = 3, 'error' = 4),
    url         String,
    referrer    Nullable(String),
    country     LowCardinality(String),
    client_ip   IPv6,
    amount      Decimal(18, 4),
    load_ms     Float32,
    screen      Tuple(width UInt16, height UInt16),
    labels      Map(String, String),
    items       Nested(sku String, quantity UInt16),
    `is bot`    Bool,
    received_at DateTime('UTC') DEFAULT now(),
    host        String MATERIALIZED domain(url)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(at)
ORDER BY (tenant, kind, at)
TTL toDateTime(at) + INTERVAL 2 YEAR;

-- A running total of everything ingested. It must see each event once, whatever the cutover copies.
CREATE TABLE events_daily
(
    day     Date,
    tenant  UInt32,
    events  UInt64,
    revenue Decimal(38, 4)
)
ENGINE = SummingMergeTree
ORDER BY (tenant, day);

CREATE MATERIALIZED VIEW events_daily_mv TO events_daily AS
SELECT toDate(at) AS day, tenant, count() AS events, sum(amount) AS revenue
FROM events
GROUP BY day, tenant;
