<clickhouse>
  <users_config>{{html .Dir}}/users.xml</users_config>

  <!-- "clickhouse local" sizes these pools for one short query, and would never run a mutation. -->
  <background_pool_size>16</background_pool_size>
  <background_schedule_pool_size>32</background_schedule_pool_size>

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
