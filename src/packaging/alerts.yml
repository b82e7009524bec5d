# Prometheus rules for once-server's --metrics-port. The thresholds are starting points.
groups:
  - name: once
    rules:
      - alert: OnceRefusesWrites
        expr: once_writable == 0
        annotations:
          summary: Memory or the disk is full, a sync failed, or the folder is gone. /health says which.
      - alert: OnceRefusedForSpace
        expr: increase(once_refused_for_space_total[5m]) > 0
        annotations:
          summary: A write did not fit in memory. /health stays 200 while small ones still do.
      - alert: OnceKeepsNothing
        expr: once_durable == 0
        annotations:
          summary: A restart will forget every claim.
      - alert: OnceRestartedEmpty
        expr: resets(once_commands_total[1d]) > 0 and once_recovered == 0 and once_durable == 1
        annotations:
          summary: The server restarted with a new store. Check that its volume is mounted.
      - alert: OnceCannotCompact
        expr: once_compaction_failing == 1
        for: 5m
        annotations:
          summary: The log grows until the disk is full. The server's own log and INFO say why.
      - alert: OnceUnknownRequests
        expr: once_oldest_unknown_age_seconds > 300
        annotations:
          summary: A request may or may not have run. See ONCE.UNKNOWN and ONCE.RESOLVE.
      - alert: OnceMemoryNearlyFull
        expr: once_memory_bytes / once_max_memory_bytes > 0.8
        for: 5m
      - alert: OnceSlowSyncs
        expr: histogram_quantile(0.99, rate(once_sync_seconds_bucket[5m])) > 0.05
        for: 5m
      - alert: OnceSlowCommands
        expr: rate(once_slow_commands_total[5m]) > 1
        for: 5m
        annotations:
          summary: Slow commands keep other clients waiting. See SLOWLOG GET.
      - alert: OnceLeasesTooShort
        expr: increase(once_stale_completions_total[10m]) > 0
      - alert: OnceTurnsClientsAway
        expr: increase(once_rejected_clients_total[5m]) + increase(once_evicted_clients_total[5m]) > 0
