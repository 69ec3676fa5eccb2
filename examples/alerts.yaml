# Prometheus rules; docs/monitoring.md describes the metrics. Every node reports the same figures for what the database
# holds, hence the "max by".
groups:
  - name: gapless
    rules:
      - alert: GaplessNeedsAttention
        expr: max by (series, code) (gapless_attention_items) > 0
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.series }} has {{ $value }} on the attention list as {{ $labels.code }}"
          action: gapless attention
      - alert: GaplessIsNotIssuing
        expr: max by (series, code) (gapless_attention_items{code=~"failing|no_node|nodes_disagree|counter_dated_ahead"}) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Documents of {{ $labels.series }} are not reaching their target: {{ $labels.code }}"
          action: gapless attention
      - alert: GaplessNumberOpenTooLong
        expr: max by (series) (gapless_oldest_open_number_seconds) > 1800
        labels: {severity: page}
        annotations:
          summary: "A number of {{ $labels.series }} has had no final status for {{ $value | humanizeDuration }}"
          action: "gapless list --series {{ $labels.series }} --status held"
      - alert: GaplessReleasedNumberNotTaken
        expr: max by (series) (gapless_released_numbers) > 0
        for: 6h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.series }} has a released number that no document takes; void it"
      - alert: GaplessSeriesHalted
        expr: max by (series) (gapless_series_state{state="halted"}) == 1
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.series }} is halted"
          action: "gapless series show {{ $labels.series }}"
      - alert: GaplessBacklogIsOld
        expr: max by (series) (gapless_oldest_queued_seconds) > 3600
        labels: {severity: ticket}
        annotations:
          summary: "A document of {{ $labels.series }} has waited {{ $value | humanizeDuration }} for a number"
      - alert: GaplessBreakerOpen
        expr: max by (target) (gapless_breaker_open) == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Calls to {{ $labels.target }} are failing"
      - alert: GaplessRangeRunningOut
        expr: max by (series, prefix, period) (gapless_counter_remaining / gapless_counter_size) <= 0.1
        labels: {severity: ticket}
        annotations:
          summary: "Counter {{ $labels.prefix }} {{ $labels.period }} of {{ $labels.series }} has a tenth or less of its range left"
      - alert: GaplessIntakeIsDown
        expr: max by (queue) (gapless_intake_connected) == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "No node takes messages from {{ $labels.queue }}; the nodes' logs say why"
      - alert: GaplessSinkLagging
        expr: max by (sink) (gapless_sink_lag_seconds) > 300
        labels: {severity: ticket}
        annotations:
          summary: "Sink {{ $labels.sink }} is {{ $value | humanizeDuration }} behind"
          action: gapless sinks
      - alert: GaplessDatabaseDown
        expr: gapless_database_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot read or write its database"
