# Every plan extends this one.
pace:
  workers: 2
  chunk_rows: 20_000_000
  chunk_bytes: 8 GiB
  block_bytes: 256 MiB
  memory: 4 GiB
  parts: {wait: 300, abort: 2000}
  merges: {wait: 32}
  lag: {wait: 60, abort: 1800}
  disk: {wait: 95, abort: 98}

gates:
  outcome-accepted:
    ask: I have read what could not be proven, and accept the table as it is.
  discard-copy:
    ask: The rows copied to the successor so far may be thrown away.
  write-loss-accepted:
    ask: Writes made since the exchange may be left behind in the parked table.
  soak-complete:
    ask: The live table has served well, and the parked table may be destroyed. There is no way back after this.
  soak-cut-short:
    ask: The parked table may be destroyed before the soak has run out.
  contested-reviewed:
    ask: I have reviewed the keys that were written on both sides of the swap.

accept: [outcome-accepted]
rollback:
  A: {confirm: [discard-copy]}
  discard_writes: [write-loss-accepted]
finalize:
  confirm: [soak-complete]
  early: [soak-cut-short]
  contested: [contested-reviewed]

ledger: {table: orchestrate_ledger, keeper_path: /clickhouse/orchestrate}
migrations: {author: orchestrate}
