image:
  # Build it from the Dockerfile, and push it where the cluster can pull it.
  repository: htcondor-exporter
  # The chart's appVersion, if empty.
  tag: ""
  pullSecrets: []

# An IDTOKEN that allows READ: the token itself, or a Secret that holds one under any key.
token:
  value: ""
  existingSecret: ""

# A Secret with a web configuration under the key web.yml, and the files that it names.
# Give Prometheus the other half in serviceMonitor.endpoint.
webConfigSecret: ""

# One exporter for the whole pool.
pool:
  # Required: the central managers, as HOST[:PORT].
  addresses: []
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []

# One exporter on each node that runs HTCondor's daemons itself. It mounts their logs and /proc, read-only.
hosts:
  enabled: false
  logDir: /var/log/condor
  # The zone of the logs' stamps.
  timezone: UTC
  # For Linux before 6.2, where the node runs htcondor-exporter-fds.service.
  descriptorCounts: false
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 96Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []

# kube-prometheus-stack ignores a ServiceMonitor or PrometheusRule unless its label `release` has the name
# of the stack's own Helm release, which `helm list --all-namespaces` shows. Empty leaves the label out.
prometheusRelease: kube-prometheus-stack

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  # The target label `pool`, for a Prometheus that watches several.
  poolLabel: ""
  # Further keys of the endpoint, such as scheme, tlsConfig and basicAuth.
  endpoint:
    interval: 30s

prometheusRule:
  enabled: false
  labels: {}

# ConfigMaps for Grafana's sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
