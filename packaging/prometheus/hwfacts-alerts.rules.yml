# Needs hwfacts-recording.rules.yml.
groups:
  - name: hwfacts-alerts
    rules:
      - alert: HwfactsFinding
        expr: hwfacts_health_finding{severity=~"warning|critical"}
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} reports {{ $labels.code }} for {{ $labels.subject }}."
          description: Run 'hwfacts check' on the node for what was expected, what was seen, and what to do.

      # A reset or a reboot can end the finding before HwfactsFinding fires.
      - alert: HwfactsCriticalError
        expr: increase(hwfacts_events_total{kind="error", severity="critical"}[15m]) > 0
        annotations:
          summary: "{{ $labels.instance }} had a critical hardware error."
          description: Run 'hwfacts events' on the node for the part and the remedy.

      - alert: HwfactsCannotTell
        expr: hwfacts_health_status{status="unknown"} == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} cannot tell whether it is healthy."
          description: Run 'hwfacts check' on the node for the reason.

      # One alert for an aspect, however many of its figures fell.
      - alert: HwfactsSlowerThanClass
        expr: min without (benchmark) (part:hwfacts_speed_ratio:outlier)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.aspect }} of {{ $labels.part }} is at
            {{ $value | humanizePercentage }} of its class's speed.
          description: >-
            Run 'hwfacts calibrate' on the idle node. If it stays slow, check cooling, power limits and firmware
            settings.

      - alert: HwfactsLessThanClass
        expr: part:hwfacts_amount_ratio:outlier
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.aspect }} of {{ $labels.part }} is at
            {{ $value | humanizePercentage }} of its class's.
          description: Compare 'hwfacts show' on the node with another of its class.

      - alert: HwfactsTinyClass
        expr: node:hwfacts_class:tiny
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} is of class {{ $labels.class }}, which has too few nodes to compare."
          description: >-
            A node that was broken when it took its baseline has a class of its own. Compare the name with those of
            its neighbours.

      - alert: HwfactsMixedFirmware
        expr: count by (class, firmware) (class_firmware:hwfacts_nodes:count) > 1
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "Class {{ $labels.class }} runs {{ $value }} versions of {{ $labels.firmware }}."
          description: "'hwfacts fleet' lists them."
