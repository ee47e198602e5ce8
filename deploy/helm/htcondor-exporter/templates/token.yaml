{{- if and .Values.token.value (not .Values.token.existingSecret) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "exporter.name" . }}
  labels: {{- include "exporter.labels" . | nindent 4 }}
data:
  token: {{ printf "%s\n" (trim .Values.token.value) | b64enc | quote }}
{{- end }}
