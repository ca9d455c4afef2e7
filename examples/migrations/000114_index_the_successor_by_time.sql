--liquibase formatted sql

-- The baseline: the last migration from before any install could cut over, so it needs no guard.
-- The earlier ones are left out. A replay takes the tables from the plan's rehearsal schema instead.

--changeset opik:000114_index_the_successor_by_time
ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces_local_v2 ON CLUSTER '{cluster}' ADD INDEX IF NOT EXISTS by_id_at id_at TYPE minmax GRANULARITY 1;
--rollback ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces_local_v2 ON CLUSTER '{cluster}' DROP INDEX IF EXISTS by_id_at;
