{{- if .Values.hosts.enabled }}
{{- $args := list "--htcondor.log-dir=/host/log" "--path.procfs=/host/proc" (printf "--htcondor.timezone=%s" .Values.hosts.timezone) }}
{{- $paths := list (dict "name" "log" "path" .Values.hosts.logDir "at" "/host/log") (dict "name" "proc" "path" "/proc" "at" "/host/proc") }}
{{- if .Values.hosts.descriptorCounts }}
{{- $paths = append $paths (dict "name" "fds" "path" "/run/htcondor-exporter-fds" "at" "/run/htcondor-exporter-fds") }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "exporter.name" . }}-hosts
  labels: {{- include "exporter.labels" . | nindent 4 }}
spec:
  {{- include "exporter.workload" (dict "root" . "component" "hosts" "args" $args "hostPaths" $paths) | nindent 2 }}
{{- end }}
