{{- with .Values.serviceMonitor }}
{{- if .enabled }}
{{- /* The rules and dashboards look for this job. */}}
{{- $relabelings := list (dict "targetLabel" "job" "replacement" "htcondor") }}
{{- if .poolLabel }}
{{- $relabelings = append $relabelings (dict "targetLabel" "pool" "replacement" (toString .poolLabel)) }}
{{- end }}
{{- $relabelings = concat $relabelings (.endpoint.relabelings | default list) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "exporter.name" $ }}
  labels: {{ include "exporter.operatorLabels" (dict "root" $ "labels" .labels) }}
spec:
  selector:
    matchLabels: {{- include "exporter.selector" $ | nindent 6 }}
  endpoints:
    - {{ merge (dict "port" "metrics" "relabelings" $relabelings) .endpoint | toJson }}
{{- end }}
{{- end }}
