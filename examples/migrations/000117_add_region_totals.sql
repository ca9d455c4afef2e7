--liquibase formatted sql

--changeset opik:000117_add_region_totals
--comment: Reads traces and does not change it, so it is right in every layout and needs no guard.
CREATE VIEW IF NOT EXISTS ${ANALYTICS_DB_DATABASE_NAME}.region_totals ON CLUSTER '{cluster}' AS
SELECT region, count() AS total FROM ${ANALYTICS_DB_DATABASE_NAME}.traces FINAL GROUP BY region;
--rollback DROP VIEW IF EXISTS ${ANALYTICS_DB_DATABASE_NAME}.region_totals ON CLUSTER '{cluster}';
