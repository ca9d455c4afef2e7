version: 1
name: orders
cluster: "{cluster}"
tables: {live: orders, successor: orders_v2}
signature: {column: total, old: Nullable(Float64), new: Float64}
columns:
  total:
    forward: coalesce(total, nan)
    back: if(isNaN(total), NULL, total)
    lossy: true
    reason: An absent total is stored as NaN.
changes:
  written: [updated_at]
gates:
  backup-taken: {ask: A backup exists.}
  maintenance: {ask: A window is open.}
stages:
  - {name: backfill, uses: copy, confirm: [backup-taken]}
  - {name: catch-up, uses: catch-up}
  - {name: verify, uses: verify}
  - {name: exchange, uses: exchange, confirm: [maintenance]}
  - {name: wrap, uses: wrap, with: {sharding_key: sipHash64(tenant)}}
rollback:
  repair:
    window: [updated_at]
    set: [{column: total, to: "NULL", where: isNaN(total)}]
