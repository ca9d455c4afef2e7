CREATE TABLE orders (tenant String, id UInt64, total Nullable(Float64), updated_at DateTime64(6, 'UTC') DEFAULT now64(6))
ENGINE = ReplacingMergeTree(updated_at) ORDER BY (tenant, id);

CREATE TABLE orders_v2 (tenant String, id UInt64, total Float64, updated_at DateTime64(6, 'UTC') DEFAULT now64(6))
ENGINE = ReplacingMergeTree(updated_at) ORDER BY (tenant, id);
