CREATE TABLE `odd table`
(
    `ten'ant?` LowCardinality(String),
    `{id:x}`   UUID,
    day        Date,
    v          UInt8,
    gone       UInt8,
    seen       DateTime('Asia/Kolkata') DEFAULT now(),
    maybe      Nullable(Int16),
    tags       Array(Nullable(String)),
    counts     Map(LowCardinality(String), Array(UInt32)),
    steps      Nested(name String, took Float32),
    pair       Tuple(`a b` Decimal(9, 2), Enum Enum16('x,y' = -1, 'it\'s' = 300)),
    anonymous  Tuple(String, Nullable(Float64)),
    price      Decimal(38, 12),
    v4         IPv4,
    v6         IPv6,
    document   JSON,
    code       FixedString(3),
    flag       Bool,
    huge       Int256,
    exact      DateTime64(9),
    old_day    Date32,
    label      LowCardinality(Nullable(String)),
    size       UInt64 MATERIALIZED length(tags),
    twice      UInt64 ALIAS size * 2
)
ENGINE = $engine
PARTITION BY toYYYYMM(day)
ORDER BY (`ten'ant?`, `{id:x}`)
TTL day + INTERVAL 30 DAY;

CREATE TABLE next AS `odd table` ENGINE = $engine PARTITION BY tuple() ORDER BY (`{id:x}`, `ten'ant?`);
