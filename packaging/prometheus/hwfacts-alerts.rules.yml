# Needs hwfacts-recording.rules.yml. One fault gives one alert, whose text lists the rest.
#
# Where one part stands for several, the one that has the alert keeps it: other labels would start the wait anew.
groups:
  - name: hwfacts-alerts
    rules:
      # Some codes come for many parts at once. Of those the worst stands for all, and the node before its parts.
      # Lost links and slowness are left to a finding that causes them and is as severe.
      - alert: HwfactsFinding
        expr: |
          (
            topk by (job, instance, code) (1,
              sum without (alertname, alertstate, alertgroup) (
                   7 * hwfacts_health_finding{severity="critical", subject="node"}
                or 5 * hwfacts_health_finding{severity="critical"}
                or 3 * hwfacts_health_finding{severity="warning", subject="node"}
                or hwfacts_health_finding{severity="warning"}
                or ALERTS{alertname="HwfactsFinding"})
              and hwfacts_health_finding{code=~"slow|throttled|wrong_result|gpu_link_degraded|peer_copy_failed|setting_changed"})
            or on (job, instance, code) hwfacts_health_finding{severity=~"warning|critical"}
          )
          unless (
            hwfacts_health_finding{code="gpu_link_degraded"}
              and on (job, instance) hwfacts_health_finding{code=~"gpu_(missing|unusable)", severity="critical"}
            or hwfacts_health_finding{code="slow", subject!~"gpu:.*"}
              and on (job, instance) hwfacts_health_finding{code=~"cpus_missing|memory_shrunk", severity="critical"}
            or hwfacts_health_finding{code="slow", subject=~"gpu:.*"}
              and on (job, instance, subject) hwfacts_health_finding{code="pcie_link_degraded", severity="critical"}
            or hwfacts_health_finding{code="slow", severity="warning", subject!~"gpu:.*"} and on (job, instance)
              hwfacts_health_finding{code=~"cpus_missing|throttled|setting_changed", subject!~"gpu:.*", severity="warning"}
            or hwfacts_health_finding{code="slow", severity="warning", subject=~"gpu:.*"} and on (job, instance, subject)
              label_replace(hwfacts_health_finding{code=~"pcie_link_degraded|throttled|setting_changed"},
                "subject", "$1", "subject", "(gpu:[^.]*..).*"))
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} reports {{ $labels.code }} for {{ $labels.subject }}."
          description: >-
            {{ range query (printf "figure:hwfacts_outlier:value{instance=%q, part=%q}"
            $labels.instance $labels.subject) -}}
            {{ label "benchmark" . }} is {{ value . | humanize }}{{ label "unit" . }}, and the class has
            {{ range query (printf "max(figure:hwfacts_outlier:median{instance=%q, part=%q, benchmark=%q})"
            $labels.instance $labels.subject (label "benchmark" .)) }}{{ value . | humanize }}{{ end }}{{ label "unit" . }}.
            {{ end -}}
            {{ range query (printf "max by (remedy) (hwfacts_health_finding_remedy{instance=%q, code=%q, subject=%q})"
            $labels.instance $labels.code $labels.subject) }}Remedy: {{ label "remedy" . }}. {{ end -}}
            Run 'hwfacts check' on the node for what was expected, what was seen, and what to do.
            {{- range query (printf "hwfacts_health_finding{instance=%q, severity!='unknown'}" $labels.instance) }}
            {{- if or (ne (label "code" .) $labels.code) (ne (label "subject" .) $labels.subject) }}
            Also {{ label "code" . }}:{{ label "subject" . }}.{{ end }}{{ end }}

      # A reset or a reboot can end the finding before HwfactsFinding fires. Where that does fire, it takes over.
      - alert: HwfactsCriticalError
        expr: |
          increase(hwfacts_events_total{kind="error", severity="critical"}[15m]) > 0
          unless on (job, instance) ALERTS{alertname="HwfactsFinding", alertstate="firing", severity="critical"}
        annotations:
          summary: "{{ $labels.instance }} had a critical hardware error."
          description: >-
            {{ range query (printf "hwfacts_errors_total{instance=%q, severity='critical'}" $labels.instance) -}}
            It has logged {{ label "source" . }} {{ label "code" . }} on {{ label "subject" . }}. {{ end -}}
            Run 'hwfacts events' on the node for the part and the remedy.

      # Each of them may be too short for HwfactsFinding.
      - alert: HwfactsRecurringFinding
        expr: |
          changes(sum without (kind, severity) (hwfacts_events_total{kind="finding", severity!="info"})[6h:10m]) >= 5
          unless on (job, instance) ALERTS{alertname=~"HwfactsFinding|HwfactsCriticalError", alertstate="firing"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has raised findings {{ $value }} times or more in six hours."
          description: Run 'hwfacts events --since 6h' on the node for the part that comes and goes.

      # A part that computes wrongly has a finding. This is for the rest, such as a burn-in in which figures sagged.
      - alert: HwfactsTestFailed
        expr: |
          hwfacts_test_verdict{verdict="fail"} == 1
          and on (job, instance) time() - hwfacts_test_timestamp_seconds < 86400
          unless on (job, instance) hwfacts_health_finding{severity="critical"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} failed its last test."
          description: Run 'hwfacts show test' on the node for the part and the reason.

      - alert: HwfactsScreeningBehind
        expr: (time() - hwfacts_screening_oldest_timestamp_seconds) / 86400 > 30
        for: 1h
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.instance }} has a part that was last screened {{ printf "%.0f" $value }} days ago.'
          description: The node is seldom idle, or screening is blocked. Run 'hwfacts test' between two jobs.

      - alert: HwfactsDaemonDown
        expr: node:hwfacts_daemon:down
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer, so nothing is known of its health."
          description: If the node is up, run 'systemctl status hwfactsd' on it.

      - alert: HwfactsCannotTell
        expr: hwfacts_health_status{status="unknown"} == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} cannot tell whether it is healthy."
          description: Run 'hwfacts check' on the node for the reason.

      # Not where calibration is off in the whole class, which is a decision.
      - alert: HwfactsNeverMeasured
        expr: |
          node:hwfacts_calibration:missing unless (
            node:hwfacts_calibration:missing and on (job, instance) hwfacts_calibration_state{state="off"} == 1
            unless on (class) (node:hwfacts_class:info unless node:hwfacts_calibration:missing))
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has no figures, so its speed is not compared with its class."
          description: >-
            Run 'hwfacts show calibration' on the node for what it waits for, or 'hwfacts calibrate' between two jobs.

      # One for a node, named by what is slowest. It waits for its figures, since vmalert writes the text only once.
      - alert: HwfactsSlowerThanClass
        expr: |
          bottomk by (job, instance) (1,
            part:hwfacts_speed_ratio:unexplained
              and on (job, instance, part, aspect) ALERTS{alertname="HwfactsSlowerThanClass"}
            or on (job, instance) part:hwfacts_speed_ratio:unexplained)
          and on (job, instance, part, aspect) figure:hwfacts_outlier:median
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.aspect }} of {{ $labels.part }} is at
            {{ $value | humanizePercentage }} of its class's speed.
          description: >-
            {{ range query (printf "figure:hwfacts_outlier:value{instance=%q, part=%q, aspect=%q}"
            $labels.instance $labels.part $labels.aspect) -}}
            {{ label "benchmark" . }} is {{ value . | humanize }}{{ label "unit" . }}, and the class has
            {{ range query (printf "max(figure:hwfacts_outlier:median{instance=%q, part=%q, benchmark=%q})"
            $labels.instance $labels.part (label "benchmark" .)) }}{{ value . | humanize }}{{ end }}{{ label "unit" . }}.
            {{ end -}}
            Run 'hwfacts calibrate' on the idle node. If it stays slow, check cooling, power limits and firmware
            settings.
            {{- range query (printf "min by (part, aspect) (part:hwfacts_speed_ratio:outlier{instance=%q})" $labels.instance) }}
            {{- if or (ne (label "part" .) $labels.part) (ne (label "aspect" .) $labels.aspect) }}
            Also {{ label "aspect" . }} of {{ label "part" . }} is at {{ value . | humanizePercentage }}.{{ end }}{{ end }}
            {{- range query (printf "hwfacts_health_advice{instance=%q}" $labels.instance) }}
            The node advises on {{ label "code" . }}:{{ label "subject" . }}.{{ end }}

      # One for each aspect of a node. A link that has lost both lanes and speed is one fault.
      - alert: HwfactsLessThanClass
        expr: |
          bottomk by (job, instance, aspect) (1,
            part:hwfacts_amount_ratio:unexplained
              and on (job, instance, part, aspect) ALERTS{alertname="HwfactsLessThanClass"}
            or on (job, instance, aspect) part:hwfacts_amount_ratio:unexplained)
          unless (part:hwfacts_amount_ratio:unexplained{aspect="pcie_generation"}
            and on (job, instance, part) part:hwfacts_amount_ratio:unexplained{aspect="pcie_lanes"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.aspect }} of {{ $labels.part }} is at
            {{ $value | humanizePercentage }} of its class's.
          description: >-
            It has {{ range query (printf "max(part:hwfacts_amount:classed{instance=%q, part=%q, aspect=%q})"
            $labels.instance $labels.part $labels.aspect) }}{{ value . | humanize }}{{ end }}, and the class
            {{ range query (printf "quantile(0.5, part:hwfacts_amount:classed{class=%q, part=%q, aspect=%q})"
            $labels.class $labels.part $labels.aspect) }}{{ value . | humanize }}{{ end }}
            {{- if eq $labels.aspect "infiniband_rate" }} bytes a second{{ end }}.
            Compare 'hwfacts show' on the node with another of its class.
            {{- range query (printf "part:hwfacts_amount_ratio:outlier{instance=%q}" $labels.instance) }}
            {{- if or (ne (label "part" .) $labels.part) (ne (label "aspect" .) $labels.aspect) }}
            Also {{ label "aspect" . }} of {{ label "part" . }} is at {{ value . | humanizePercentage }}.{{ end }}{{ end }}

      - alert: HwfactsTinyClass
        expr: node:hwfacts_class:tiny
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} is of class {{ $labels.class }}, which has too few nodes to compare."
          description: >-
            A node that was broken when it took its baseline has a class of its own. Compare the name with those of
            its neighbours.

      # A BIOS brings its microcode with it.
      - alert: HwfactsMixedFirmware
        expr: |
          count by (class, firmware) (class_firmware:hwfacts_nodes:count) > 1
          and on (class, firmware) (
            node_firmware:hwfacts_version:minority unless (
              node_firmware:hwfacts_version:minority{firmware="microcode"}
              and on (job, instance) node_firmware:hwfacts_version:minority{firmware="bios"}))
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "Class {{ $labels.class }} runs {{ $value }} versions of {{ $labels.firmware }}."
          description: >-
            {{ range query (printf "topk(10, node_firmware:hwfacts_version:minority{class=%q, firmware=%q})"
            $labels.class $labels.firmware) }}{{ label "instance" . }} has {{ label "version" . }}. {{ end -}}
            'hwfacts fleet' lists them all.

      # One for a class, since a delivery is mostly built alike throughout.
      - alert: HwfactsAdvice
        expr: count by (class, code) (node:hwfacts_advice:unexplained)
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} of the nodes of class {{ $labels.class }} could do better: {{ $labels.code }}."
          description: >-
            Run 'hwfacts show health' for the cause and the likely gain, such as on
            {{- range query (printf "topk(10, node:hwfacts_advice:unexplained{class=%q, code=%q})"
            $labels.class $labels.code) }} {{ label "instance" . }}{{ end }}.
