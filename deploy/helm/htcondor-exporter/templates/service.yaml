apiVersion: v1
kind: Service
metadata:
  name: {{ include "exporter.name" . }}
  labels: {{- include "exporter.labels" . | nindent 4 }}
spec:
  # Each exporter has its own view, so none may stand in for another.
  clusterIP: None
  selector: {{- include "exporter.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 10618, targetPort: metrics}
