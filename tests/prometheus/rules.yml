# For "promtool test rules".
rule_files:
  - ../../packaging/prometheus/hwfacts-recording.rules.yml
  - ../../packaging/prometheus/hwfacts-alerts.rules.yml
evaluation_interval: 1m
group_eval_order: [hwfacts-recording, hwfacts-alerts]
tests:
  - name: a node 15% slower than its class alerts once, after the wait
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n4", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n5", class="a"}', values: 1x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n1"}', values: 100x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n2"}', values: 101x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n3"}', values: 99x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n4"}', values: 100x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n5"}', values: 85x40}
    alert_rule_test:
      - {alertname: HwfactsSlowerThanClass, eval_time: 20m, exp_alerts: []}
      - alertname: HwfactsSlowerThanClass
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n5, class: a, part: node, aspect: memory}
            exp_annotations:
              summary: "n5: memory of node is at 85% of its class's speed."
              description: "memory_triad is 85B/s, and the class has 100B/s. Run 'hwfacts calibrate' on the idle node. If it stays slow, check cooling, power limits and firmware settings."

  - name: a few percent, and a faster node, are no fault
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n4", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n5", class="a"}', values: 1x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n1"}', values: 100x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n2"}', values: 100x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n3"}', values: 100x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n4"}', values: 93x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n5"}', values: 130x40}
    promql_expr_test:
      - expr: part:hwfacts_speed_ratio:outlier
        eval_time: 2m
        exp_samples: []

  - name: a class that scatters widely gets a wide limit
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n4", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n5", class="a"}', values: 1x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n1"}', values: 100x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n2"}', values: 112x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n3"}', values: 90x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n4"}', values: 107x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n5"}', values: 85x40}
    promql_expr_test:
      - expr: part:hwfacts_speed_ratio:outlier
        eval_time: 2m
        exp_samples: []

  - name: another method is not compared
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n4", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n5", class="a"}', values: 1x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n1"}', values: 100x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n2"}', values: 100x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n3"}', values: 100x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n4"}', values: 100x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n5"}', values: 70x40}
      - {series: 'hwfacts_calibration_method_info{instance="n1", benchmark="memory_triad", method="avx512/1"}', values: 1x40}
      - {series: 'hwfacts_calibration_method_info{instance="n2", benchmark="memory_triad", method="avx512/1"}', values: 1x40}
      - {series: 'hwfacts_calibration_method_info{instance="n3", benchmark="memory_triad", method="avx512/1"}', values: 1x40}
      - {series: 'hwfacts_calibration_method_info{instance="n4", benchmark="memory_triad", method="avx512/1"}', values: 1x40}
      - {series: 'hwfacts_calibration_method_info{instance="n5", benchmark="memory_triad", method="avx512/2"}', values: 1x40}
    promql_expr_test:
      - expr: part:hwfacts_speed_ratio:outlier
        eval_time: 2m
        exp_samples: []

  - name: a longer latency and a slow GPU are named by their part
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x40}
      - {series: 'hwfacts_measured_memory_latency_seconds{instance="n1"}', values: 1x40}
      - {series: 'hwfacts_measured_memory_latency_seconds{instance="n2"}', values: 1x40}
      - {series: 'hwfacts_measured_memory_latency_seconds{instance="n3"}', values: 2x40}
      - {series: 'hwfacts_measured_gpu_host_to_device_bytes_per_second{instance="n1", pci_address="0000:3b:00.0"}', values: 25x40}
      - {series: 'hwfacts_measured_gpu_host_to_device_bytes_per_second{instance="n2", pci_address="0000:3b:00.0"}', values: 50x40}
      - {series: 'hwfacts_measured_gpu_host_to_device_bytes_per_second{instance="n3", pci_address="0000:3b:00.0"}', values: 50x40}
    promql_expr_test:
      - expr: min by (instance, part, aspect) (part:hwfacts_speed_ratio:outlier)
        eval_time: 2m
        exp_samples:
          - {labels: '{instance="n3", part="node", aspect="latency"}', value: 0.5}
          - {labels: '{instance="n1", part="gpu:0000:3b:00.0", aspect="link"}', value: 0.5}

  - name: a missing module or NVLink is less than the class, and a little memory is not
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n4", class="a"}', values: 1x40}
      - {series: 'hwfacts_memory_bytes{instance="n1"}', values: 1000x40}
      - {series: 'hwfacts_memory_bytes{instance="n2"}', values: 1000x40}
      - {series: 'hwfacts_memory_bytes{instance="n3"}', values: 750x40}
      - {series: 'hwfacts_memory_bytes{instance="n4"}', values: 1000x40}
      - {series: 'hwfacts_memory_bytes{instance="n5"}', values: 995x40}
      - {series: 'hwfacts_node_info{instance="n5", class="a"}', values: 1x40}
      - {series: 'hwfacts_gpu_active_links{instance="n1", pci_address="0000:3b:00.0"}', values: 16x40}
      - {series: 'hwfacts_gpu_active_links{instance="n2", pci_address="0000:3b:00.0"}', values: 15x40}
      - {series: 'hwfacts_gpu_active_links{instance="n3", pci_address="0000:3b:00.0"}', values: 16x40}
    promql_expr_test:
      - expr: min by (instance, part, aspect) (part:hwfacts_amount_ratio:outlier)
        eval_time: 2m
        exp_samples:
          - {labels: '{instance="n3", part="node", aspect="memory_bytes"}', value: 0.75}
          - {labels: '{instance="n2", part="gpu:0000:3b:00.0", aspect="links"}', value: 0.9375}

  - name: a low result waits for the node's second measurement
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n1"}', values: 24x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n2"}', values: 24x40}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n3"}', values: 18x40}
      - {series: 'hwfacts_health_unconfirmed{instance="n3", part="node"}', values: 1x5 stale}
    promql_expr_test:
      - expr: part:hwfacts_speed_ratio:outlier
        eval_time: 4m
        exp_samples: []
      - expr: min by (instance) (part:hwfacts_speed_ratio:outlier)
        eval_time: 8m
        exp_samples: [{labels: '{instance="n3"}', value: 0.75}]

  - name: a card that never was there is less than the class, and links that MIG or idleness turned off are not
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x40}
      - {series: 'hwfacts_device_info{instance="n1", kind="infiniband", pci_address="0000:86:00.0"}', values: 1x40}
      - {series: 'hwfacts_device_info{instance="n2", kind="infiniband", pci_address="0000:86:00.0"}', values: 1x40}
      - {series: 'hwfacts_gpu_active_links{instance="n1", pci_address="0000:3b:00.0"}', values: 0x40}
      - {series: 'hwfacts_gpu_active_links{instance="n2", pci_address="0000:3b:00.0"}', values: 12x40}
      - {series: 'hwfacts_gpu_active_links{instance="n3", pci_address="0000:3b:00.0"}', values: 12x40}
      - {series: 'hwfacts_gpu_partitions{instance="n1", pci_address="0000:3b:00.0"}', values: 7x40}
      - {series: 'hwfacts_device_pcie_lanes{instance="n1", pci_address="0000:af:00.0"}', values: 16x40}
      - {series: 'hwfacts_device_pcie_lanes{instance="n2", pci_address="0000:af:00.0"}', values: 1x40}
      - {series: 'hwfacts_device_pcie_lanes{instance="n3", pci_address="0000:af:00.0"}', values: 16x40}
      - {series: 'hwfacts_device_info{instance="n2", kind="accelerator", pci_address="0000:af:00.0"}', values: 1x40}
    promql_expr_test:
      - expr: min by (instance, part, aspect) (part:hwfacts_amount_ratio:outlier)
        eval_time: 2m
        exp_samples: [{labels: '{instance="n3", part="node", aspect="infiniband_cards"}', value: 0}]

  - name: a node's finding alerts with its own severity, and an unknown one does not
    interval: 1m
    input_series:
      - {series: 'hwfacts_health_finding{instance="n1", code="gpu_missing", severity="critical", subject="gpu:0000:3b:00.0"}', values: 1x40}
      - {series: 'hwfacts_health_finding{instance="n1", code="probe_failed", severity="unknown", subject="nvml"}', values: 1x40}
    alert_rule_test:
      - alertname: HwfactsFinding
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, code: gpu_missing, subject: "gpu:0000:3b:00.0"}
            exp_annotations:
              summary: "n1 reports gpu_missing for gpu:0000:3b:00.0."
              description: "Run 'hwfacts check' on the node for what was expected, what was seen, and what to do."

  - name: a critical error alerts at once and for a while, and its finding as any other
    interval: 1m
    input_series:
      - series: hwfacts_events_total{job="j", instance="n1", kind="error", severity="critical"}
        values: 0x4 1x40
      - series: hwfacts_events_total{job="j", instance="n1", kind="error", severity="info"}
        values: 0+100x45
      - series: hwfacts_health_finding{job="j", instance="n1", code="hardware_error", severity="critical", subject="gpu:0000:3b:00.0"}
        values: _x5 1x40
    alert_rule_test:
      - {eval_time: 4m, alertname: HwfactsCriticalError}
      - eval_time: 6m
        alertname: HwfactsCriticalError
        exp_alerts:
          - exp_labels: {job: j, instance: n1, kind: error, severity: critical}
            exp_annotations:
              summary: n1 had a critical hardware error.
              description: Run 'hwfacts events' on the node for the part and the remedy.
      - {eval_time: 30m, alertname: HwfactsCriticalError}
      - eval_time: 30m
        alertname: HwfactsFinding
        exp_alerts:
          - exp_labels: {job: j, instance: n1, code: hardware_error, severity: critical, subject: "gpu:0000:3b:00.0"}
            exp_annotations:
              summary: n1 reports hardware_error for gpu:0000:3b:00.0.
              description: Run 'hwfacts check' on the node for what was expected, what was seen, and what to do.

  - name: the slowest aspect names the alert, and keeps it when another becomes slower
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x40}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x40}
      - {series: 'hwfacts_measured_memory_latency_seconds{instance="n1"}', values: 0.0000001x40}
      - {series: 'hwfacts_measured_memory_latency_seconds{instance="n2"}', values: 0.0000001x40}
      - {series: 'hwfacts_measured_memory_latency_seconds{instance="n3"}', values: 0.0000002x40}
      - {series: 'hwfacts_measured_fp64_simd_flops_per_second{instance="n1"}', values: 2000x40}
      - {series: 'hwfacts_measured_fp64_simd_flops_per_second{instance="n2"}', values: 2000x40}
      - {series: 'hwfacts_measured_fp64_simd_flops_per_second{instance="n3"}', values: 1200x20 800x20}
    alert_rule_test:
      - alertname: HwfactsSlowerThanClass
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n3, class: a, part: node, aspect: latency}
            exp_annotations:
              summary: "n3: latency of node is at 50% of its class's speed."
              description: "memory_latency is 200ns, and the class has 100ns. Run 'hwfacts calibrate' on the idle node. If it stays slow, check cooling, power limits and firmware settings. Also compute of node is at 40%."

  - name: a port that is down has no rate, and a port without a cable in the whole class is no fault
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x20}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x20}
      - {series: 'hwfacts_node_info{instance="n3", class="a"}', values: 1x20}
      - {series: 'hwfacts_infiniband_port_active{instance="n1", pci_address="0000:86:00.0"}', values: 1x20}
      - {series: 'hwfacts_infiniband_port_active{instance="n2", pci_address="0000:86:00.0"}', values: 1x20}
      - {series: 'hwfacts_infiniband_port_active{instance="n3", pci_address="0000:86:00.0"}', values: 0x20}
      - {series: 'hwfacts_infiniband_port_rate_bytes_per_second{instance="n1", pci_address="0000:86:00.0"}', values: 50000000000x20}
      - {series: 'hwfacts_infiniband_port_rate_bytes_per_second{instance="n2", pci_address="0000:86:00.0"}', values: 50000000000x20}
      - {series: 'hwfacts_infiniband_port_active{instance="n1", pci_address="0000:86:00.1"}', values: 0x20}
      - {series: 'hwfacts_infiniband_port_active{instance="n2", pci_address="0000:86:00.1"}', values: 0x20}
      - {series: 'hwfacts_infiniband_port_active{instance="n3", pci_address="0000:86:00.1"}', values: 0x20}
    alert_rule_test:
      - alertname: HwfactsLessThanClass
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n3, class: a, part: "pci:0000:86:00.0", aspect: infiniband_rate}
            exp_annotations:
              summary: "n3: infiniband_rate of pci:0000:86:00.0 is at 0% of its class's."
              description: "It has 0, and the class 50G bytes a second. Compare 'hwfacts show' on the node with another of its class."

  - name: a dead daemon alerts whatever its job is called, and a dead target of another job does not
    interval: 1m
    input_series:
      - {series: 'up{job="compute", instance="n1"}', values: 1x4 0x20}
      - {series: 'hwfacts_node_info{job="compute", instance="n1", class="a"}', values: 1x4 stale}
      - {series: 'up{job="hwfacts", instance="n2"}', values: 0x25}
      - {series: 'up{job="printers", instance="p1"}', values: 0x25}
    promql_expr_test:
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: []
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HwfactsDaemonDown", instance="n1"}', value: 1}
          - {labels: '{alertname="HwfactsDaemonDown", instance="n2"}', value: 1}

  - name: many slow parts are one alert, which a worse one takes over
    interval: 1m
    input_series:
      - {series: 'hwfacts_health_finding{instance="n1", code="slow", severity="warning", subject="core:1"}', values: 1x20}
      - {series: 'hwfacts_health_finding{instance="n1", code="slow", severity="warning", subject="node"}', values: 1x20}
      - {series: 'hwfacts_health_finding{instance="n1", code="slow", severity="warning", subject="numa:0"}', values: 1x20}
      - {series: 'hwfacts_health_finding{instance="n1", code="slow", severity="critical", subject="core:7"}', values: _x10 1x10}
    promql_expr_test:
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="HwfactsFinding", instance="n1", code="slow", subject="node"}', value: 1}
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="HwfactsFinding", instance="n1", code="slow", subject="core:7"}', value: 1}

  - name: a lost GPU stands for the links that its peers lost
    interval: 1m
    input_series:
      - {series: 'hwfacts_health_finding{instance="n1", code="gpu_missing", severity="critical", subject="gpu:0000:3b:00.0"}', values: 1x9}
      - {series: 'hwfacts_health_finding{instance="n1", code="gpu_link_degraded", severity="critical", subject="gpu:0000:5e:00.0"}', values: 1x9}
      - {series: 'hwfacts_health_finding_remedy{instance="n1", code="gpu_missing", subject="gpu:0000:3b:00.0", remedy="reboot"}', values: 1x9}
    alert_rule_test:
      - alertname: HwfactsFinding
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, code: gpu_missing, subject: "gpu:0000:3b:00.0"}
            exp_annotations:
              summary: "n1 reports gpu_missing for gpu:0000:3b:00.0."
              description: "Remedy: reboot. Run 'hwfacts check' on the node for what was expected, what was seen, and what to do. Also gpu_link_degraded:gpu:0000:5e:00.0."

  - name: a warning hides the slowness that it causes, but none that is critical or elsewhere
    interval: 1m
    input_series:
      - {series: 'hwfacts_health_finding{instance="n1", code="setting_changed", severity="warning", subject="host:governor"}', values: 1x9}
      - {series: 'hwfacts_health_finding{instance="n1", code="slow", severity="warning", subject="node"}', values: 1x9}
      - {series: 'hwfacts_health_finding{instance="n2", code="setting_changed", severity="warning", subject="host:governor"}', values: 1x9}
      - {series: 'hwfacts_health_finding{instance="n2", code="slow", severity="critical", subject="node"}', values: 1x9}
      - {series: 'hwfacts_health_finding{instance="n3", code="throttled", severity="warning", subject="gpu:0000:3b:00.0"}', values: 1x9}
      - {series: 'hwfacts_health_finding{instance="n3", code="slow", severity="warning", subject="gpu:0000:5e:00.0"}', values: 1x9}
    promql_expr_test:
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="HwfactsFinding", instance="n1", code="setting_changed", subject="host:governor"}', value: 1}
          - {labels: '{alertname="HwfactsFinding", instance="n2", code="setting_changed", subject="host:governor"}', value: 1}
          - {labels: '{alertname="HwfactsFinding", instance="n2", code="slow", subject="node"}', value: 1}
          - {labels: '{alertname="HwfactsFinding", instance="n3", code="throttled", subject="gpu:0000:3b:00.0"}', value: 1}
          - {labels: '{alertname="HwfactsFinding", instance="n3", code="slow", subject="gpu:0000:5e:00.0"}', value: 1}

  - name: a critical error hands over to its finding
    interval: 1m
    input_series:
      - {series: 'hwfacts_events_total{instance="n1", kind="error", severity="critical"}', values: 0x2 1x12}
      - {series: 'hwfacts_health_finding{instance="n1", code="hardware_error", severity="critical", subject="node"}', values: _x3 1x12}
    promql_expr_test:
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HwfactsCriticalError", instance="n1"}', value: 1}
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="HwfactsFinding", instance="n1", code="hardware_error", subject="node"}', value: 1}

  - name: a failed test alerts for a day, unless it gave a finding
    interval: 1m
    input_series:
      - {series: 'hwfacts_test_verdict{instance="n1", verdict="fail"}', values: 1x9}
      - {series: 'hwfacts_test_verdict{instance="n2", verdict="fail"}', values: 1x9}
      - {series: 'hwfacts_test_verdict{instance="n3", verdict="fail"}', values: 1x9}
      - {series: 'hwfacts_test_verdict{instance="n4", verdict="fail"}', values: 0x9}
      - {series: 'hwfacts_test_timestamp_seconds{instance="n1"}', values: 0x9}
      - {series: 'hwfacts_test_timestamp_seconds{instance="n2"}', values: 0x9}
      - {series: 'hwfacts_test_timestamp_seconds{instance="n3"}', values: -90000x9}
      - {series: 'hwfacts_test_timestamp_seconds{instance="n4"}', values: 0x9}
      - {series: 'hwfacts_health_finding{instance="n2", code="test_failed", severity="critical", subject="core:3"}', values: 1x9}
    promql_expr_test:
      - expr: max by (alertname, instance, part, aspect, code, subject) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="HwfactsTestFailed", instance="n1"}', value: 1}
          - {labels: '{alertname="HwfactsFinding", instance="n2", code="test_failed", subject="core:3"}', value: 1}
