# hwfactsd on every Linux node. Put your own registry's name in both "image" lines.
apiVersion: v1
kind: ConfigMap
metadata:
  name: hwfacts
  labels:
    app.kubernetes.io/name: hwfacts
data:
  # Drop-ins of hwfactsd.conf. Add your own beside this one, and restart the pods.
  10-nfd.conf: |
    [files]
    nfd = /etc/kubernetes/node-feature-discovery/features.d/hwfacts
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hwfacts
  labels:
    app.kubernetes.io/name: hwfacts
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hwfacts
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hwfacts
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "10842"
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      # For the node's own name, network cards and device events, which a pod's network namespace hides.
      hostNetwork: true
      # NVIDIA's driver lists only the processes of the caller's PID namespace. Without this, other pods' use of a GPU
      # is hidden, and the daemon measures no NVIDIA GPU unasked.
      hostPID: true
      automountServiceAccountToken: false
      initContainers:
        # The kubelet makes a host folder for root, and fsGroup does not apply to one. Others write to features.d too,
        # so it keeps its owner, and the sticky bit keeps the daemon from their files.
        - name: open-folders
          image: hwfacts:0.1.0
          command:
            - sh
            - -ec
            - |
              chown 10842:10842 /var/lib/hwfactsd
              chown :10842 /features.d
              chmod g+rwx,+t /features.d
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [CHOWN, FOWNER]
          volumeMounts:
            - {name: state, mountPath: /var/lib/hwfactsd}
            - {name: features, mountPath: /features.d}
      containers:
        - name: hwfactsd
          image: hwfacts:0.1.0
          args: [--listen, "0.0.0.0:10842", --listen, "unix:/run/hwfactsd/control"]
          ports:
            - {name: metrics, containerPort: 10842}
          # No CPU limit: a benchmark under a quota measures the quota. No memory limit either: the memory benchmarks
          # need 8 times the last-level caches for some seconds, and yield when a job starts.
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics}
          livenessProbe:
            httpGet: {path: /-/ready, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
          securityContext:
            runAsNonRoot: true
            runAsUser: 10842
            runAsGroup: 10842
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/hwfactsd}
            - {name: config, mountPath: /etc/hwfacts/hwfactsd.conf.d, readOnly: true}
            - {name: features, mountPath: /etc/kubernetes/node-feature-discovery/features.d}
            - {name: run, mountPath: /run/hwfactsd}
            - {name: tmp, mountPath: /tmp}
            - {name: udev, mountPath: /run/udev, readOnly: true}
            - {name: machine-id, mountPath: /etc/machine-id, readOnly: true}
      volumes:
        # On the node, so that results and the baseline outlive the pod.
        - name: state
          hostPath: {path: /var/lib/hwfactsd, type: DirectoryOrCreate}
        - name: config
          configMap: {name: hwfacts}
        - name: features
          hostPath: {path: /etc/kubernetes/node-feature-discovery/features.d, type: DirectoryOrCreate}
        - name: run
          emptyDir: {}
        - name: tmp
          emptyDir: {}
        - name: udev
          hostPath: {path: /run/udev, type: DirectoryOrCreate}
        - name: machine-id
          hostPath: {path: /etc/machine-id, type: File}
