CREATE TABLE items (id UInt64, amount UInt32, version UInt64)
ENGINE = ReplacingMergeTree(version) ORDER BY id;

CREATE TABLE items_v2 (id UInt64, amount UInt64, version UInt64)
ENGINE = ReplacingMergeTree(version) PARTITION BY id % 3 ORDER BY id;
