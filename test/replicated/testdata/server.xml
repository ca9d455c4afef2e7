<clickhouse>
  <!-- Both replicas read this file. The first also reads keeper.xml. -->
  <zookeeper>
    <node><host>replica1</host><port>9181</port></node>
  </zookeeper>
  <distributed_ddl><path>/clickhouse/task_queue/ddl</path></distributed_ddl>
  <interserver_http_host from_env="REPLICA"/>
  <macros>
    <cluster>replicated</cluster>
    <shard>1</shard>
    <replica from_env="REPLICA"/>
  </macros>
  <remote_servers replace="replace">
    <replicated>
      <secret>only-for-this-test</secret>
      <shard>
        <internal_replication>true</internal_replication>
        <replica><host>replica1</host><port>9000</port></replica>
        <replica><host>replica2</host><port>9000</port></replica>
      </shard>
    </replicated>
  </remote_servers>
</clickhouse>
