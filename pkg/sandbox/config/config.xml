<clickhouse>
  <users_config>{{html .Dir}}/users.xml</users_config>

  <!-- "clickhouse local" is sized for one short query. These make it merge, mutate and forward like a server. -->
  <background_pool_size>16</background_pool_size>
  <background_schedule_pool_size>32</background_schedule_pool_size>
  <background_common_pool_size>8</background_common_pool_size>
  <background_distributed_schedule_pool_size>4</background_distributed_schedule_pool_size>
  <merge_tree>
    <number_of_free_entries_in_pool_to_lower_max_size_of_merge>8</number_of_free_entries_in_pool_to_lower_max_size_of_merge>
    <number_of_free_entries_in_pool_to_execute_mutation>20</number_of_free_entries_in_pool_to_execute_mutation>
    <number_of_free_entries_in_pool_to_execute_optimize_entire_partition>25</number_of_free_entries_in_pool_to_execute_optimize_entire_partition>
  </merge_tree>
  {{- if .Eager}}

  <!-- A table that finds the pool full waits 0.1 to 1.1 s by default, in the middle of a mutation. -->
  <background_processing_pool_thread_sleep_seconds_if_nothing_to_do>0.01</background_processing_pool_thread_sleep_seconds_if_nothing_to_do>
  <background_processing_pool_task_sleep_seconds_when_no_work_random_part>0.01</background_processing_pool_task_sleep_seconds_when_no_work_random_part>
  {{- end}}

  <query_log><database>system</database><table>query_log</table></query_log>
  <part_log><database>system</database><table>part_log</table></part_log>

  <macros>
    <cluster>{{.Cluster}}</cluster>
    <shard>{{.Shard}}</shard>
    <replica>{{.Replica}}</replica>
  </macros>
  <remote_servers>
    <{{.Cluster}}>
      {{- range .Shards}}
      <shard>
        {{- range .}}
        <replica><host>{{.Host}}</host><port>{{.Port}}</port><user>{{$.Admin}}</user><password>{{$.Password}}</password></replica>
        {{- end}}
      </shard>
      {{- end}}
    </{{.Cluster}}>
  </remote_servers>
</clickhouse>
