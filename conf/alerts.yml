# Prometheus alert rules. The first expects the scrape job to be named wavegate.
groups:
  - name: wavegate
    rules:
      - alert: WavegateDown
        expr: up{job="wavegate"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: wavegate on {{ $labels.instance }} does not answer. Streams discards tuples meanwhile.
      - alert: WavegateJobUnhealthy
        expr: wavegate_job_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Job {{ $labels.job_name }} has a problem. `wavegate status` names it.
      - alert: WavegateJournalFilling
        expr: >-
          wavegate_journal_left_seconds < 3600 and delta(wavegate_journal_bytes[5m]) > 0
          and on (instance, job_name) wavegate_job_healthy == 0
          or wavegate_journal_bytes / wavegate_journal_max_bytes > 0.8
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The journal of job {{ $labels.job_name }} is filling. When it is full, Streams is held up.
      - alert: WavegateLinkBroke
        expr: >-
          increase(wavegate_source_events_total{event="breaks"}[15m]) > 0
          or increase(wavegate_output_events_total{event="breaks"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A Streams link of job {{ $labels.job_name }} broke, so tuples may be missing or doubled.
      - alert: WavegateRowsRejected
        expr: increase(wavegate_output_rejected_rows_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.job_name }} is rejecting rows. `wavegate rejects list` shows them.
      - alert: WavegateFallingBehind
        expr: wavegate_source_lag > 100000 and deriv(wavegate_source_lag[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.job_name }} is {{ $value }} offsets behind its topic, and losing ground.
      - alert: WavegateReloadRefused
        expr: wavegate_last_reload_successful == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The last reload on {{ $labels.instance }} was refused, so a restart may fail too.
