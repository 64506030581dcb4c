# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a lasting failure fires, and a restart does not
    interval: 1m
    input_series:
      - {series: 'healthbridge_check_state{instance="a",check="down",state="serving"}', values: 1 0x10}
      - {series: 'healthbridge_check_state{instance="a",check="restarted",state="serving"}', values: 1 0 0 1x8}
    alert_rule_test:
      - {eval_time: 5m, alertname: HealthbridgeCheckFailing}
      - eval_time: 6m
        alertname: HealthbridgeCheckFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, check: down}
            exp_annotations: {summary: down on a is not serving; /status has the cause}

  - name: a change every minute is flapping, and one outage is not
    interval: 1m
    input_series:
      - {series: 'healthbridge_state_changes_total{instance="a",check="flaps"}', values: 1+1x15}
      - {series: 'healthbridge_state_changes_total{instance="a",check="once"}', values: 1x5 2x3 3x6}
    alert_rule_test:
      - eval_time: 15m
        alertname: HealthbridgeCheckFlapping
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, check: flaps}
            exp_annotations: {summary: flaps on a keeps changing state; /status has the history}

  - name: a lasting unknown is stale, and the one at a start is not
    interval: 1m
    input_series:
      - {series: 'healthbridge_check_state{instance="a",check="stale",state="unknown"}', values: 1x5}
      - {series: 'healthbridge_check_state{instance="a",check="started",state="unknown"}', values: 1 0x4}
    alert_rule_test:
      - eval_time: 3m
        alertname: HealthbridgeCheckStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, check: stale}
            exp_annotations: {summary: "stale on a has no current result; look at the bridge, not the app"}

  - name: six days left fires, and eight do not
    interval: 1m
    input_series:
      - {series: 'healthbridge_certificate_expiry_timestamp_seconds{instance="a",check="c",certificate="server"}', values: 518400x20}
      - {series: 'healthbridge_certificate_expiry_timestamp_seconds{instance="a",check="c",certificate="client"}', values: 691200x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: HealthbridgeCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, check: c, certificate: server}
            exp_annotations: {summary: The server certificate of c on a has under 7 days left}
