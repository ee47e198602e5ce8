{{- $args := list }}
{{- range .Values.pool.addresses }}
{{- $args = append $args (printf "--htcondor.pool=%s" .) }}
{{- else }}
{{- fail "name the central manager: --set 'pool.addresses={cm.example.org}'" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "exporter.name" . }}-pool
  labels: {{- include "exporter.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.pool.replicas }}
  {{- include "exporter.workload" (dict "root" . "component" "pool" "args" $args "hostPaths" list) | nindent 2 }}
