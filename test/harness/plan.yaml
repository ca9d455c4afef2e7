version: 1
name: items
cluster: "{cluster}"
tables: {live: items, successor: items_v2}
signature: {column: note, old: Nullable(String), new: String}
columns:
  note:
    old: Nullable(String)
    new: String
    forward: coalesce(note, '')
    back: nullIf(note, '')
    lossy: true
    reason: An absent note is stored as the empty string.
differences:
  - {in: partition-key, old: none, reason: The successor is partitioned.}
changes: {written: [written]}
pace: {workers: 1}
gates:
  go: {ask: Go on.}
stages:
  - {name: backfill, uses: copy}
  - {name: catch-up, uses: catch-up}
  - {name: verify, uses: verify}
  - {name: exchange, uses: exchange, with: {mirror: true}}
  - {name: wrap, uses: wrap, with: {sharding_key: id}}
rollback:
  repair:
    window: [written]
    set:
      - {column: note, to: "NULL", where: "note = ''"}
finalize: {soak: 1h}
