package ch

import (
	"maps"
	"strconv"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Setting is one query setting. Those that the server does not know are not sent.
type Setting struct{ Name, Value string }

// Set makes a numeric setting.
func Set[N int | int64 | uint64](name string, value N) Setting {
	return Setting{name, strconv.FormatInt(int64(value), 10)}
}

// pins override the user's profile wherever it could change a result or cut a statement short.
var pins = []Setting{
	// A limit that "breaks" returns part of the rows with no error.
	{"read_overflow_mode", "throw"}, {"read_overflow_mode_leaf", "throw"}, {"result_overflow_mode", "throw"},
	{"timeout_overflow_mode", "throw"}, {"set_overflow_mode", "throw"}, {"group_by_overflow_mode", "throw"},
	{"sort_overflow_mode", "throw"}, {"distinct_overflow_mode", "throw"}, {"limit", "0"}, {"offset", "0"},
	{"max_execution_time", "0"}, {"max_partitions_per_insert_block", "0"},
	// Batches of literal keys.
	{"max_query_size", "67108864"}, {"max_ast_elements", "2000000"}, {"max_expanded_ast_elements", "8000000"},
	// Reads see this replica's rows, all of them, now.
	{"final", "0"}, {"apply_deleted_mask", "1"}, {"use_query_cache", "0"}, {"skip_unavailable_shards", "0"},
	{"allow_experimental_parallel_reading_from_replicas", "0"}, {"use_skip_indexes_if_final", "0"},
	{"do_not_merge_across_partitions_select_final", "0"}, {"cast_keep_nullable", "0"}, {"transform_null_in", "0"},
	{"aggregate_functions_null_for_empty", "0"}, {"join_use_nulls", "0"}, {"prefer_column_name_to_alias", "0"},
	{"force_primary_key", "0"}, {"force_index_by_date", "0"}, {"show_table_uuid_in_table_create_query_if_not_nil", "0"},
	// Deduplication would drop rows that are copied again after a delete.
	{"insert_deduplicate", "0"}, {"deduplicate_insert", "disable"}, {"deduplicate_insert_select", "disable"},
	// A write is done when it returns.
	{"async_insert", "0"}, {"mutations_sync", "2"}, {"alter_sync", "1"},
	{"distributed_ddl_output_mode", "throw"}, {"distributed_ddl_task_timeout", "180"},
	{"database_atomic_wait_for_drop_and_detach_synchronously", "0"},
}

// settings merges the connection's settings with those of one statement.
func (c *Conn) settings(extra []Setting) clickhouse.Settings {
	all := maps.Clone(c.base)
	for _, s := range extra {
		if _, known := c.profile[s.Name]; known {
			all[s.Name] = s.Value
		}
	}
	return all
}
