{{- if .Values.prometheusRule.enabled }}
{{- range $path, $_ := .Files.Glob "rules/*.yml" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "exporter.name" $ }}-{{ base $path | trimSuffix ".yml" | kebabcase }}
  labels: {{ include "exporter.operatorLabels" (dict "root" $ "labels" $.Values.prometheusRule.labels) }}
spec: {{ $.Files.Get $path | fromYaml | toJson }}
{{- else }}
{{- fail "the chart lacks its link to the rules. In its folder: ln -s ../../prometheus/rules" }}
{{- end }}
{{- end }}
