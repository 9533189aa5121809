# Compares each node with the others of its class. docs/prometheus.md has the method and the reasons for its constants.
#
# A figure is known by its part (node, numa:N, gpu:ADDRESS), its aspect, its benchmark and its method.
# Its level (node, numa or gpu) says what kind of part that is.
# The rules build on each other, so they must stay in one group and in this order. vmalert gives each the results of
# an earlier round, so none may need two series to be of the same round.
groups:
  - name: hwfacts-recording
    rules:
      - record: node:hwfacts_class:info
        expr: topk by (job, instance) (1, max by (job, instance, class) (hwfacts_node_info))

      - record: class:hwfacts_nodes:count
        expr: count by (class) (node:hwfacts_class:info)

      # Of two nodes that differ, nothing says which is the odd one.
      - record: node:hwfacts_class:tiny
        expr: node:hwfacts_class:info and on (class) class:hwfacts_nodes:count < 3

      - record: job:hwfacts_nodes:count
        expr: count by (job) (hwfacts_node_info)

      # A job is ours where it has our name, or has had our metrics.
      - record: node:hwfacts_daemon:down
        expr: 1 - up > 0 and on (job) (up{job=~".*hwfacts.*"} or max_over_time(job:hwfacts_nodes:count[7d]))

      - record: node:hwfacts_calibration:missing
        expr: |
          node:hwfacts_class:info unless on (job, instance) (
            hwfacts_measured_fp64_scalar_flops_per_second or hwfacts_measured_fp64_simd_flops_per_second
            or hwfacts_measured_memory_read_bytes_per_second or hwfacts_measured_memory_triad_bytes_per_second)

      # A card's firmware goes by its model, or else by its driver.
      - record: node_firmware:hwfacts_version:info
        expr: |
          max by (job, instance, firmware, version) (
               label_replace(label_replace(hwfacts_system_info{bios_version!=""},
                 "version", "$1", "bios_version", "(.*)"), "firmware", "bios", "", "")
            or label_replace(label_replace(hwfacts_system_info{microcode!=""},
                 "version", "$1", "microcode", "(.*)"), "firmware", "microcode", "", "")
            or label_replace(hwfacts_gpu_driver_info{version!=""}, "firmware", "gpu_driver", "", "")
            or label_replace(label_replace(label_replace(hwfacts_device_info{firmware_version!=""},
                 "version", "$1", "firmware_version", "(.*)"),
                 "firmware", "card:$1", "driver", "(.*)"), "firmware", "card:$1", "model", "(.+)")
          ) * on (job, instance) group_left (class) node:hwfacts_class:info

      - record: class_firmware:hwfacts_nodes:count
        expr: count by (class, firmware, version) (node_firmware:hwfacts_version:info)

      # Where versions are equally common, all of them are named.
      - record: node_firmware:hwfacts_version:minority
        expr: |
          node_firmware:hwfacts_version:info and on (class, firmware, version) (
            class_firmware:hwfacts_nodes:count <= on (class, firmware) group_left ()
              min by (class, firmware) (topk by (class, firmware) (2, class_firmware:hwfacts_nodes:count))
            and on (class, firmware) count by (class, firmware) (class_firmware:hwfacts_nodes:count) > 1)

      # Speeds, where more is better. A latency counts as its reciprocal, and SpMV waits for memory alone.
      - record: figure:hwfacts_speed:measured
        labels: {level: node, part: node, aspect: compute}
        expr: |
          max by (job, instance, benchmark) (label_replace(
            {__name__=~"hwfacts_measured_fp(64_scalar|64_simd|32_simd)_flops_per_second"},
            "benchmark", "$1", "__name__", "hwfacts_measured_(.*)_flops_per_second"))
      - record: figure:hwfacts_speed:measured
        labels: {level: node, part: node, aspect: memory}
        expr: |
          max by (job, instance, benchmark) (label_replace(
            {__name__=~"hwfacts_measured_memory_(read|triad|write|copy)_bytes_per_second"},
            "benchmark", "$1", "__name__", "hwfacts_measured_(.*)_bytes_per_second"))
      - record: figure:hwfacts_speed:measured
        labels: {level: node, part: node, aspect: latency, benchmark: memory_latency}
        expr: 1 / max by (job, instance) (hwfacts_measured_memory_latency_seconds)
      - record: figure:hwfacts_speed:measured
        labels: {level: numa, aspect: memory}
        expr: |
          max by (job, instance, part, benchmark) (label_replace(label_replace(
            {__name__=~"hwfacts_measured_numa_memory_(read|triad|write|copy)_bytes_per_second"},
            "benchmark", "$1", "__name__", "hwfacts_measured_numa_(.*)_bytes_per_second"),
            "part", "numa:$1", "numa_node", "(.*)"))
      - record: figure:hwfacts_speed:measured
        labels: {level: gpu, aspect: compute}
        expr: |
          max by (job, instance, part, benchmark) (label_replace(label_replace(
            {__name__=~"hwfacts_measured_gpu_fp(64_simd|32_simd|16_tensor)_flops_per_second"},
            "benchmark", "$1", "__name__", "hwfacts_measured_gpu_(.*)_flops_per_second"),
            "part", "gpu:$1", "pci_address", "(.*)"))
      - record: figure:hwfacts_speed:measured
        labels: {level: gpu, aspect: memory}
        expr: |
          max by (job, instance, part, benchmark) (label_replace(label_replace(
            {__name__=~"hwfacts_measured_gpu_(memory_read_bytes|memory_triad_bytes|spmv_flops)_per_second"},
            "benchmark", "$1", "__name__", "hwfacts_measured_gpu_(.*)_(bytes|flops)_per_second"),
            "part", "gpu:$1", "pci_address", "(.*)"))
      - record: figure:hwfacts_speed:measured
        labels: {level: gpu, aspect: link}
        expr: |
          max by (job, instance, part, benchmark) (label_replace(label_replace(
            {__name__=~"hwfacts_measured_gpu_(host_to_device|device_to_host)_bytes_per_second"},
            "benchmark", "$1", "__name__", "hwfacts_measured_gpu_(.*)_bytes_per_second"),
            "part", "gpu:$1", "pci_address", "(.*)"))

      # The same with the class and the method, which say what a figure may be compared with.
      - record: figure:hwfacts_speed:classed
        expr: |
          (
            figure:hwfacts_speed:measured{level!="gpu"} * on (job, instance, benchmark) group_left (method)
              topk by (job, instance, benchmark) (1, hwfacts_calibration_method_info)
            or
            figure:hwfacts_speed:measured{level="gpu"} * on (job, instance, benchmark) group_left (method)
              topk by (job, instance, benchmark) (1, hwfacts_calibration_gpu_method_info)
            or ignoring (method)
            figure:hwfacts_speed:measured
          ) * on (job, instance) group_left (class) node:hwfacts_class:info

      - record: class_figure:hwfacts_speed:median
        expr: |
          quantile without (job, instance) (0.5, figure:hwfacts_speed:classed)
          and count without (job, instance) (figure:hwfacts_speed:classed) >= 3

      - record: figure:hwfacts_speed:ratio
        expr: figure:hwfacts_speed:classed / ignoring (job, instance) group_left class_figure:hwfacts_speed:median

      # What is judged: each aspect of each part, as the mean of its figures, which has less noise than any of them;
      # and each figure of the node's summary, since one of them can fall alone.
      - record: part:hwfacts_speed:ratio
        expr: |
          avg without (benchmark, method) (figure:hwfacts_speed:ratio{aspect!="latency"})
          or max without (method) (figure:hwfacts_speed:ratio{level="node", benchmark!~"memory_(write|copy)"})

      # The standard deviation, estimated from the median deviation, which the outliers themselves cannot inflate.
      # All parts of a level count together, so that four nodes with eight GPUs give 32 values.
      - record: class_level:hwfacts_speed_ratio:scatter
        expr: 1.4826 * quantile without (job, instance, part) (0.5, abs(part:hwfacts_speed:ratio - 1))

      # The class's own scatter sets the limit. However alike the nodes are, a few percent are no fault.
      - record: class_level:hwfacts_speed_ratio:limit
        expr: |
          1 - clamp_min(4.75 * class_level:hwfacts_speed_ratio:scatter{benchmark=""}, 0.10)
          or
          1 - clamp_min(4.75 * class_level:hwfacts_speed_ratio:scatter{benchmark!=""}, 0.12)

      # A part that its node is about to measure again may only have had one unlucky result.
      - record: part:hwfacts_speed_ratio:outlier
        expr: |
          min without (level) (
            part:hwfacts_speed:ratio < ignoring (job, instance, part) group_left class_level:hwfacts_speed_ratio:limit
          ) unless on (job, instance, part) hwfacts_health_unconfirmed

      # An outlier's figures and those of its class, in their own units, for the text of the alert.
      - record: figure:hwfacts_outlier:value
        expr: |
          max without (level, method) (
               label_replace(1 / figure:hwfacts_speed:classed{aspect="latency"}, "unit", "s", "", "")
            or label_replace(figure:hwfacts_speed:classed{benchmark=~"fp.*|spmv"}, "unit", "flop/s", "", "")
            or label_replace(figure:hwfacts_speed:classed{benchmark!~"fp.*|spmv|.*latency"}, "unit", "B/s", "", "")
          ) and on (job, instance, part, aspect) part:hwfacts_speed_ratio:outlier
      - record: figure:hwfacts_outlier:median
        expr: |
          figure:hwfacts_outlier:value{unit="s"} * ignoring (unit) group_left ()
            max without (level, method) (figure:hwfacts_speed:ratio{aspect="latency"})
          or figure:hwfacts_outlier:value / ignoring (unit) group_left ()
            max without (level, method) (figure:hwfacts_speed:ratio)

      # Amounts, which nodes of one class have equally much of. This finds a node that never had a good baseline.
      # MIG turns NVLinks off, and an idle accelerator may shed lanes. A port that is down has no rate.
      - record: part:hwfacts_amount:classed
        expr: |
          max by (job, instance, part, aspect) (
               label_replace(label_replace(hwfacts_cpu_threads, "part", "node", "", ""), "aspect", "threads", "", "")
            or label_replace(label_replace(hwfacts_memory_bytes, "part", "node", "", ""), "aspect", "memory_bytes", "", "")
            or label_replace(label_replace(hwfacts_gpus, "part", "node", "", ""), "aspect", "gpus", "", "")
            or label_replace(label_replace(
                 count by (job, instance) (hwfacts_device_info{kind="infiniband"})
                   or on (job, instance) 0 * node:hwfacts_class:info,
                 "part", "node", "", ""), "aspect", "infiniband_cards", "", "")
            or label_replace(label_replace(
                 hwfacts_gpu_active_links unless on (job, instance) hwfacts_gpu_partitions > 0,
                 "part", "gpu:$1", "pci_address", "(.*)"), "aspect", "links", "", "")
            or label_replace(label_replace(
                 hwfacts_device_pcie_lanes
                   unless on (job, instance, pci_address) hwfacts_device_info{kind="accelerator"},
                 "part", "pci:$1", "pci_address", "(.*)"), "aspect", "pcie_lanes", "", "")
            or label_replace(label_replace(
                 hwfacts_device_pcie_generation
                   unless on (job, instance, pci_address) hwfacts_device_info{kind="accelerator"},
                 "part", "pci:$1", "pci_address", "(.*)"), "aspect", "pcie_generation", "", "")
            or label_replace(label_replace(
                 sum by (job, instance, pci_address) (
                   hwfacts_infiniband_port_rate_bytes_per_second * hwfacts_infiniband_port_active
                   or hwfacts_infiniband_port_active == 0),
                 "part", "pci:$1", "pci_address", "(.*)"), "aspect", "infiniband_rate", "", "")
          ) * on (job, instance) group_left (class) node:hwfacts_class:info

      # Usable memory varies a little with the kernel and the firmware.
      - record: part:hwfacts_amount_ratio:outlier
        expr: |
          part:hwfacts_amount:classed / ignoring (job, instance) group_left () (
            quantile without (job, instance) (0.5, part:hwfacts_amount:classed) > 0
            and count without (job, instance) (part:hwfacts_amount:classed) >= 3
          ) < 0.98

      # The outliers that need an alert of their own: no finding of the node tells of them, and no other outlier causes
      # them. A lost card moves the addresses of the others.
      - record: part:hwfacts_amount_ratio:unexplained
        expr: |
          part:hwfacts_amount_ratio:outlier{aspect="threads"}
            unless on (job, instance) hwfacts_health_finding{code="cpus_missing"}
          or part:hwfacts_amount_ratio:outlier{aspect="memory_bytes"}
            unless on (job, instance) hwfacts_health_finding{code="memory_shrunk"}
          or part:hwfacts_amount_ratio:outlier{aspect="gpus"}
            unless on (job, instance) hwfacts_health_finding{code=~"gpu_(missing|unusable)"}
          or part:hwfacts_amount_ratio:outlier{aspect="infiniband_cards"}
            unless on (job, instance) hwfacts_health_finding{code=~"device_(missing|unusable)"}
          or (
            part:hwfacts_amount_ratio:outlier{aspect="links"}
              unless on (job, instance) hwfacts_health_finding{code=~"gpu_(link_degraded|missing|unusable)"}
            or part:hwfacts_amount_ratio:outlier{aspect="infiniband_rate"}
              unless on (job, instance) hwfacts_health_finding{code=~"(infiniband|network)_port_degraded|device_unusable"}
            or part:hwfacts_amount_ratio:outlier{aspect=~"pcie_.*"} unless on (job, instance, part)
              label_replace(hwfacts_health_finding{code=~"pcie_link_degraded|device_unusable"}, "part", "$1", "subject", "(.*)")
          ) unless on (job, instance) (
            part:hwfacts_amount_ratio:outlier{aspect=~"gpus|infiniband_cards"}
            or hwfacts_health_finding{code=~"(gpu|device)_missing", severity="critical"})

      # A NUMA node is named only where it is clearly slower than the whole node.
      - record: part:hwfacts_speed_ratio:unexplained
        expr: |
          min without (benchmark) (
            part:hwfacts_speed_ratio:outlier{part!~"gpu:.*"}
              unless on (job, instance) (
                hwfacts_health_finding{code=~"cpus_missing|memory_shrunk"}
                or hwfacts_health_finding{code=~"slow|throttled|setting_changed", subject=~"node|(numa|package|host):.*"}
                or part:hwfacts_amount_ratio:outlier{aspect=~"threads|memory_bytes"})
              unless on (job, instance, part)
                min by (job, instance, part) (part:hwfacts_speed_ratio:outlier{part=~"numa:.*"})
                  > on (job, instance) group_left ()
                min by (job, instance) (part:hwfacts_speed_ratio:outlier{part="node", aspect="memory"}) - 0.05
            or part:hwfacts_speed_ratio:outlier{part=~"gpu:.*"}
              unless on (job, instance, part) label_replace(
                hwfacts_health_finding{code=~"slow|throttled|setting_changed|pcie_link_degraded|gpu_missing"},
                "part", "$1", "subject", "(gpu:[^.]*..).*"))

      # Advice on a node that has an alert mostly tells of the same fault, and below_peak of what other advice explains.
      - record: node:hwfacts_advice:unexplained
        expr: |
          max by (job, instance, code) (
            hwfacts_health_advice{code!="below_peak"} or on (job, instance) hwfacts_health_advice
          ) * on (job, instance) group_left (class) node:hwfacts_class:info
          unless on (job, instance) (
            hwfacts_health_finding{severity=~"warning|critical"}
            or part:hwfacts_speed_ratio:outlier or part:hwfacts_amount_ratio:outlier)
