--liquibase formatted sql

--changeset opik:000116_index_region_original
--comment: Before the exchange: the live table and its successor.
--preconditions onFail:MARK_RAN onError:HALT
--precondition-sql-check expectedResult:1 SELECT count() FROM system.tables WHERE database = '${ANALYTICS_DB_DATABASE_NAME}' AND name = 'traces_local_v2'
--precondition-sql-check expectedResult:0 SELECT count() FROM system.tables WHERE database = '${ANALYTICS_DB_DATABASE_NAME}' AND name IN ('traces_local')
ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces ON CLUSTER '{cluster}' ADD INDEX IF NOT EXISTS by_region region TYPE set(0) GRANULARITY 1;
ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces_local_v2 ON CLUSTER '{cluster}' ADD INDEX IF NOT EXISTS by_region region TYPE set(0) GRANULARITY 1;
--rollback ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces ON CLUSTER '{cluster}' DROP INDEX IF EXISTS by_region;
--rollback ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces_local_v2 ON CLUSTER '{cluster}' DROP INDEX IF EXISTS by_region;

--changeset opik:000116_index_region_exchanged
--comment: Exchanged and not wrapped: the live table alone.
--preconditions onFail:MARK_RAN onError:HALT
--precondition-sql-check expectedResult:0 SELECT count() FROM system.tables WHERE database = '${ANALYTICS_DB_DATABASE_NAME}' AND name IN ('traces_local_v2', 'traces_local', 'traces_post_rollback_backup')
ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces ON CLUSTER '{cluster}' ADD INDEX IF NOT EXISTS by_region region TYPE set(0) GRANULARITY 1;
--rollback ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces ON CLUSTER '{cluster}' DROP INDEX IF EXISTS by_region;

--changeset opik:000116_index_region_wrapped
--comment: Wrapped: the local table, and the Distributed table if columns change.
--preconditions onFail:MARK_RAN onError:HALT
--precondition-sql-check expectedResult:1 SELECT count() FROM system.tables WHERE database = '${ANALYTICS_DB_DATABASE_NAME}' AND name = 'traces_local'
ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces_local ON CLUSTER '{cluster}' ADD INDEX IF NOT EXISTS by_region region TYPE set(0) GRANULARITY 1;
--rollback ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces_local ON CLUSTER '{cluster}' DROP INDEX IF EXISTS by_region;

--changeset opik:000116_index_region_rolled_back
--comment: Rolled back: the live table, and the parked one that becomes the successor again.
--preconditions onFail:MARK_RAN onError:HALT
--precondition-sql-check expectedResult:1 SELECT count() FROM system.tables WHERE database = '${ANALYTICS_DB_DATABASE_NAME}' AND name = 'traces_post_rollback_backup'
--precondition-sql-check expectedResult:0 SELECT count() FROM system.tables WHERE database = '${ANALYTICS_DB_DATABASE_NAME}' AND name IN ('traces_local_v2', 'traces_local')
ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces ON CLUSTER '{cluster}' ADD INDEX IF NOT EXISTS by_region region TYPE set(0) GRANULARITY 1;
ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces_post_rollback_backup ON CLUSTER '{cluster}' ADD INDEX IF NOT EXISTS by_region region TYPE set(0) GRANULARITY 1;
--rollback ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces ON CLUSTER '{cluster}' DROP INDEX IF EXISTS by_region;
--rollback ALTER TABLE ${ANALYTICS_DB_DATABASE_NAME}.traces_post_rollback_backup ON CLUSTER '{cluster}' DROP INDEX IF EXISTS by_region;
