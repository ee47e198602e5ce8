{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "exporter.name" $ }}-{{ base $path | trimSuffix ".json" | kebabcase }}
  labels: {{ include "exporter.labels" $ | fromYaml | merge (deepCopy $.Values.dashboards.labels) | toJson }}
data:
  # The sidecar puts every chart's files in one folder.
  {{ include "exporter.name" $ }}-{{ base $path }}: {{ $.Files.Get $path | toJson }}
{{- else }}
{{- fail "the chart lacks its link to the dashboards. In its folder: ln -s ../../../grafana/dashboards" }}
{{- end }}
{{- end }}
