# Add this file to rule_files. Alert on `up` for the bridge's job too: a bridge that is down exports nothing.
groups:
  - name: healthbridge
    rules:
      # This watches "serving" and not each failing state, so that a change between those does not restart the clock.
      - alert: HealthbridgeCheckFailing
        expr: max without (state) (healthbridge_check_state{state="serving"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.check }} on {{ $labels.instance }} is not serving; /status has the cause"

      - alert: HealthbridgeCheckFlapping
        expr: increase(healthbridge_state_changes_total[15m]) > 6
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.check }} on {{ $labels.instance }} keeps changing state; /status has the history"

      # Liveness passes in this state, so nothing else will act on it.
      - alert: HealthbridgeCheckStale
        expr: max without (state) (healthbridge_check_state{state="unknown"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.check }} on {{ $labels.instance }} has no current result; look at the bridge, not the app"

      # Lower the threshold where certificates live for less than a week, as SPIFFE's do.
      - alert: HealthbridgeCertificateExpiring
        expr: healthbridge_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.certificate }} certificate of {{ $labels.check }} on {{ $labels.instance }} has under 7 days left"
