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
              description: "Run 'hwfacts calibrate' on the idle node. If it stays slow, check cooling, power limits and firmware settings."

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

  - name: a class of two is not judged, but noticed, and so is its mixed firmware
    interval: 1m
    input_series:
      - {series: 'hwfacts_node_info{instance="n1", class="a"}', values: 1x370}
      - {series: 'hwfacts_node_info{instance="n2", class="a"}', values: 1x370}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n1"}', values: 100x370}
      - {series: 'hwfacts_measured_memory_triad_bytes_per_second{instance="n2"}', values: 50x370}
      - {series: 'hwfacts_system_info{instance="n1", bios_version="1.0", microcode="0x1"}', values: 1x370}
      - {series: 'hwfacts_system_info{instance="n2", bios_version="1.1", microcode="0x1"}', values: 1x370}
    promql_expr_test:
      - expr: part:hwfacts_speed_ratio:outlier
        eval_time: 2m
        exp_samples: []
    alert_rule_test:
      - alertname: HwfactsTinyClass
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, class: a, instance: n1}
            exp_annotations:
              summary: "n1 is of class a, which has too few nodes to compare."
              description: "A node that was broken when it took its baseline has a class of its own. Compare the name with those of its neighbours."
          - exp_labels: {severity: info, class: a, instance: n2}
            exp_annotations:
              summary: "n2 is of class a, which has too few nodes to compare."
              description: "A node that was broken when it took its baseline has a class of its own. Compare the name with those of its neighbours."
      - alertname: HwfactsMixedFirmware
        eval_time: 365m
        exp_alerts:
          - exp_labels: {severity: info, class: a, firmware: bios}
            exp_annotations:
              summary: "Class a runs 2 versions of bios."
              description: "'hwfacts fleet' lists them."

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
