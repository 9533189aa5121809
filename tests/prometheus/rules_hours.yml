# For "promtool test rules": the alerts that wait for an hour or more.
rule_files:
  - ../../packaging/prometheus/hwfacts-recording.rules.yml
  - ../../packaging/prometheus/hwfacts-alerts.rules.yml
evaluation_interval: 10m
group_eval_order: [hwfacts-recording, hwfacts-alerts]
tests:
  - name: a class of two is not judged, but noticed, and so is its mixed firmware
    interval: 5m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x80}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x80}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n1"}', values: 100x80}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n2"}', values: 50x80}
      - {series: 'hwfacts_system_info{instance="n1", bios_version="1.0", microcode="0x1"}', values: 1x80}
      - {series: 'hwfacts_system_info{instance="n2", bios_version="1.1", microcode="0x1"}', values: 1x80}
    promql_expr_test:
      - expr: part:hwfacts_speed_ratio:outlier
        eval_time: 2m
        exp_samples: []
      - expr: count by (class, firmware) (ALERTS{alertname="HwfactsMixedFirmware", alertstate="firing"})
        eval_time: 370m
        exp_samples: [{labels: '{class="a", firmware="bios"}', value: 1}]
      - expr: count(node_firmware:hwfacts_version:minority)
        eval_time: 10m
        exp_samples: [{labels: "{}", value: 2}]
    alert_rule_test:
      - alertname: HwfactsTinyClass
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, class: a, instance: n1}
            exp_annotations:
              summary: "n1 is of class a, which has too few nodes to compare."
              description: "A node that was broken when it took its baseline has a class of its own. Compare the name with those of its neighbours."
          - exp_labels: {severity: info, class: a, instance: n2}
            exp_annotations:
              summary: "n2 is of class a, which has too few nodes to compare."
              description: "A node that was broken when it took its baseline has a class of its own. Compare the name with those of its neighbours."

  - name: a node without figures alerts, unless calibration is off in its whole class
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x70}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x70}
      - {series: 'hwfacts_node_info{instance="n3", class="b"}', values: 1x70}
      - {series: 'hwfacts_node_info{instance="n4", class="c"}', values: 1x70}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n1"}', values: 100x70}
      - {series: 'hwfacts_calibration_state{instance="n2", state="off"}', values: 1x70}
      - {series: 'hwfacts_calibration_state{instance="n3", state="off"}', values: 1x70}
      - {series: 'hwfacts_calibration_state{instance="n4", state="off"}', values: 0x70}
    promql_expr_test:
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing", alertname!="HwfactsTinyClass"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="HwfactsNeverMeasured", instance="n2"}', value: 1}
          - {labels: '{alertname="HwfactsNeverMeasured", instance="n4"}', value: 1}

  - name: findings that come and go alert, and many at once do not
    interval: 1m
    input_series:
      - {series: 'hwfacts_events_total{instance="n1", kind="finding", severity="warning"}', values: 0+1x70}
      - {series: 'hwfacts_events_total{instance="n2", kind="finding", severity="warning"}', values: 0x20 20x50}
    promql_expr_test:
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="HwfactsRecurringFinding", instance="n1"}', value: 1}

  - name: screening that has not reached a part for a month alerts
    interval: 1m
    input_series:
      - {series: 'hwfacts_screening_oldest_timestamp_seconds{instance="n1"}', values: -3000000x70}
      - {series: 'hwfacts_screening_oldest_timestamp_seconds{instance="n2"}', values: -2000000x70}
    promql_expr_test:
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="HwfactsScreeningBehind", instance="n1"}', value: 1}

  - name: advice on a whole delivery is one alert, for the cause
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x70}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x70}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x70}
      - {series: 'hwfacts_health_advice{instance="n1", code="memory_channels_empty", subject="memory"}', values: 1x70}
      - {series: 'hwfacts_health_advice{instance="n1", code="below_peak", subject="node"}', values: 1x70}
      - {series: 'hwfacts_health_advice{instance="n2", code="memory_channels_empty", subject="memory"}', values: 1x70}
      - {series: 'hwfacts_health_advice{instance="n2", code="below_peak", subject="node"}', values: 1x70}
      - {series: 'hwfacts_health_advice{instance="n3", code="memory_channels_empty", subject="memory"}', values: 1x70}
      - {series: 'hwfacts_health_advice{instance="n3", code="below_peak", subject="node"}', values: 1x70}
    promql_expr_test:
      - expr: count by (alertname, class, code) (ALERTS{alertstate="firing", alertname!="HwfactsNeverMeasured"})
        eval_time: 70m
        exp_samples: [{labels: '{alertname="HwfactsAdvice", class="a", code="memory_channels_empty"}', value: 1}]
