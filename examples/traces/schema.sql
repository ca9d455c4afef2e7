-- Tables in the shape of Opik's traces (comet-ml/opik), without replication.

-- The live table: no partitions, no codecs, nanoseconds and NULLs.
CREATE TABLE traces
(
    id                   FixedString(36),
    workspace_id         String,
    project_id           FixedString(36),
    name                 String,
    start_time           DateTime64(9, 'UTC') DEFAULT now64(9),
    end_time             Nullable(DateTime64(9, 'UTC')),
    input                String DEFAULT '',
    output               String DEFAULT '',
    metadata             String DEFAULT '',
    tags                 Array(String),
    created_at           DateTime64(9, 'UTC') DEFAULT now64(9),
    last_updated_at      DateTime64(6, 'UTC') DEFAULT now64(6),
    created_by           String DEFAULT '',
    last_updated_by      String DEFAULT '',
    error_info           String DEFAULT '',
    thread_id            String DEFAULT '',
    visibility_mode      Enum8('unknown' = 0, 'default' = 1, 'hidden' = 2) DEFAULT 'default',
    truncation_threshold UInt64 DEFAULT 10001,
    input_slim           String DEFAULT '',
    output_slim          String DEFAULT '',
    ttft                 Nullable(Float64),
    source               Enum8('unknown' = 0, 'sdk' = 1, 'experiment' = 2, 'playground' = 3, 'optimization' = 4, 'evaluator' = 5),
    environment          LowCardinality(String) DEFAULT '',

    input_length     UInt64 MATERIALIZED length(input),
    output_length    UInt64 MATERIALIZED length(output),
    metadata_length  UInt64 MATERIALIZED length(metadata),
    truncated_input  String MATERIALIZED substring(input, 1, truncation_threshold),
    truncated_output String MATERIALIZED substring(output, 1, truncation_threshold),
    output_keys      Array(Tuple(key String, type String))
        MATERIALIZED arrayMap(kv -> (kv.1, toString(JSONType(kv.2))), JSONExtractKeysAndValuesRaw(output)),
    duration         Nullable(Float64)
        MATERIALIZED if(end_time IS NULL OR toUnixTimestamp64Micro(start_time) = 0, NULL,
                        (toUnixTimestamp64Micro(end_time) - toUnixTimestamp64Micro(start_time)) / 1000),
    id_at            DateTime('UTC') MATERIALIZED UUIDv7ToDateTime(toUUID(id), 'UTC'),

    INDEX by_created_at      created_at      TYPE minmax GRANULARITY 1,
    INDEX by_last_updated_at last_updated_at TYPE minmax GRANULARITY 1,
    INDEX by_id              id              TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_thread_id       thread_id       TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_source          source          TYPE set(0) GRANULARITY 1,
    INDEX by_environment     environment     TYPE set(0) GRANULARITY 1
)
ENGINE = ReplacingMergeTree(last_updated_at)
ORDER BY (workspace_id, project_id, id);

-- The successor: a partition per week of the id, microseconds, and sentinels for NULL.
CREATE TABLE traces_local_v2
(
    id                   FixedString(36) CODEC(ZSTD(1)),
    workspace_id         String CODEC(ZSTD(3)),
    project_id           FixedString(36) CODEC(ZSTD(1)),
    name                 String CODEC(ZSTD(3)),
    start_time           DateTime64(6, 'UTC') DEFAULT now64(6) CODEC(ZSTD(1)),
    end_time             DateTime64(6, 'UTC') DEFAULT toDateTime64(0, 6, 'UTC') CODEC(ZSTD(1)),
    input                String DEFAULT '' CODEC(ZSTD(3)),
    output               String DEFAULT '' CODEC(ZSTD(3)),
    metadata             String DEFAULT '' CODEC(ZSTD(3)),
    tags                 Array(String) CODEC(ZSTD(3)),
    created_at           DateTime64(6, 'UTC') DEFAULT now64(6) CODEC(ZSTD(1)),
    last_updated_at      DateTime64(6, 'UTC') DEFAULT now64(6) CODEC(ZSTD(1)),
    created_by           String DEFAULT '' CODEC(ZSTD(3)),
    last_updated_by      String DEFAULT '' CODEC(ZSTD(3)),
    error_info           String DEFAULT '' CODEC(ZSTD(3)),
    thread_id            String DEFAULT '' CODEC(ZSTD(3)),
    visibility_mode      Enum8('unknown' = 0, 'default' = 1, 'hidden' = 2) DEFAULT 'default' CODEC(ZSTD(1)),
    truncation_threshold UInt64 DEFAULT 10001 CODEC(ZSTD(1)),
    input_slim           String DEFAULT '' CODEC(ZSTD(3)),
    output_slim          String DEFAULT '' CODEC(ZSTD(3)),
    ttft                 Float64 DEFAULT nan CODEC(ZSTD(1)),
    source               Enum8('unknown' = 0, 'sdk' = 1, 'experiment' = 2, 'playground' = 3, 'optimization' = 4, 'evaluator' = 5) CODEC(ZSTD(1)),
    environment          LowCardinality(String) DEFAULT '' CODEC(ZSTD(1)),
    is_deleted           UInt8 DEFAULT 0 CODEC(ZSTD(1)),

    input_length     UInt64 MATERIALIZED length(input) CODEC(ZSTD(1)),
    output_length    UInt64 MATERIALIZED length(output) CODEC(ZSTD(1)),
    metadata_length  UInt64 MATERIALIZED length(metadata) CODEC(ZSTD(1)),
    truncated_input  String MATERIALIZED substring(input, 1, truncation_threshold) CODEC(ZSTD(3)),
    truncated_output String MATERIALIZED substring(output, 1, truncation_threshold) CODEC(ZSTD(3)),
    output_keys      Array(Tuple(key String, type String))
        MATERIALIZED arrayMap(kv -> (kv.1, toString(JSONType(kv.2))), JSONExtractKeysAndValuesRaw(output)) CODEC(ZSTD(3)),
    duration         Float64
        MATERIALIZED if(toUnixTimestamp64Micro(end_time) = 0 OR toUnixTimestamp64Micro(start_time) = 0, nan,
                        (toUnixTimestamp64Micro(end_time) - toUnixTimestamp64Micro(start_time)) / 1000) CODEC(ZSTD(1)),
    id_at            DateTime64(0, 'UTC') MATERIALIZED UUIDv7ToDateTime(toUUID(id), 'UTC') CODEC(ZSTD(1)),

    INDEX by_created_at      created_at      TYPE minmax GRANULARITY 1,
    INDEX by_last_updated_at last_updated_at TYPE minmax GRANULARITY 1,
    INDEX by_id              id              TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_thread_id       thread_id       TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_source          source          TYPE set(0) GRANULARITY 1,
    INDEX by_environment     environment     TYPE set(0) GRANULARITY 1,
    INDEX by_id_range        id              TYPE minmax GRANULARITY 1,
    INDEX by_id_at           id_at           TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(last_updated_at, is_deleted)
-- The week's Monday, in Date32: toMonday returns a Date, which wraps after 2149.
PARTITION BY toYYYYMMDD(toDate32(id_at) - toDayOfWeek(id_at, 1))
ORDER BY (workspace_id, project_id, id)
SETTINGS index_granularity_bytes = 41943040;

-- The application announces a delete here before it runs it, on a best-effort basis.
-- One table serves traces and spans alike.
CREATE TABLE IF NOT EXISTS deletion_events_local
(
    event_time      DateTime64(6, 'UTC') DEFAULT now64(6),
    source_table    LowCardinality(String),
    workspace_id    String,
    project_id      String,
    deleted_id      String,
    deletion_reason LowCardinality(String)
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(event_time)
ORDER BY (source_table, event_time, deleted_id)
TTL toDateTime(event_time) + INTERVAL 2 YEAR;
