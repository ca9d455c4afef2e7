<clickhouse>
  <profiles>
    <!-- Every profile inherits this one. A server does not read a bare expression as a SELECT. -->
    <default><implicit_select>0</implicit_select></default>
    <!-- The engine must log in as "default" with no password, and any user can read files through file().
         It takes the only session before a port opens, and never lets go, so nobody else can be that user. -->
    <engine><max_sessions_for_user>1</max_sessions_for_user></engine>
    {{- range $i, $user := .Users}}
    <user{{$i}}><readonly>{{.Readonly}}</readonly></user{{$i}}>
    {{- end}}
  </profiles>
  <users>
    <default>
      <password/>
      <profile>engine</profile>
      <grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants>
    </default>
    <{{.Admin}}>
      <password>{{.Password}}</password>
      <profile>default</profile>
      <access_management>1</access_management>
    </{{.Admin}}>
    {{- range $i, $user := .Users}}
    <{{.Name}}>
      <password>{{$.Password}}</password>
      <profile>user{{$i}}</profile>
      <grants>
        <query>GRANT USAGE ON *.*</query>
        {{- range .Grants}}
        <query>{{html .}}</query>
        {{- end}}
      </grants>
    </{{.Name}}>
    {{- end}}
  </users>
</clickhouse>
