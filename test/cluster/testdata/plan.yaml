version: 1
name: items
cluster: "{cluster}"
tables: {live: items, successor: items_v2}
signature: {column: amount, old: UInt32, new: UInt64}
columns:
  amount: {reason: Amounts have outgrown 32 bits.}
differences:
  - {in: partition-key, old: "", new: id % 3, reason: Several partitions make the sweep work in each.}
stages:
  - {name: backfill, uses: copy}
  - {name: catch-up, uses: catch-up}
  - {name: verify, uses: verify}
  - {name: exchange, uses: exchange}
  - {name: wrap, uses: wrap, with: {sharding_key: id}}
rehearsal: {schema: schema.sql}
