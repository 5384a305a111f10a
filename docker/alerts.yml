# Prometheus rules to start from. docs/operating.md explains the metrics.
groups:
  - name: wikifold
    rules:
      - alert: WikifoldNotReady
        expr: wikifold_ready == 0 or wikifold_temporal_up == 0
        for: 2m
      - alert: WikifoldBacklogIsOld
        expr: max(wikifold_backlog_age_seconds{queue="live"}) > 600
        for: 5m
      - alert: WikifoldFilingIsHeld
        expr: max by (code) (wikifold_wikis_held{code!="paused_by_hand"}) > 0
        for: 10m
      - alert: WikifoldTranscriptsFail
        expr: max(delta(wikifold_backlog_transcripts{status="failed"}[1h])) > 0
      - alert: WikifoldBudgetIsNearlySpent
        expr: max(wikifold_spent_today_dollars) > 0.8 * max(wikifold_daily_budget_dollars)
      - alert: WikifoldDiskIsLow
        expr: wikifold_disk_free_bytes < 1e9
        for: 10m
