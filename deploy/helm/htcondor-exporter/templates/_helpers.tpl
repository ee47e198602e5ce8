{{- define "exporter.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- $name | trunc 57 | trimSuffix "-" -}}
{{- end }}

{{- define "exporter.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "exporter.labels" -}}
{{ include "exporter.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The labels of an object for the Prometheus Operator. Takes root, and the labels that come first. */}}
{{- define "exporter.operatorLabels" -}}
{{- $labels := include "exporter.labels" .root | fromYaml -}}
{{- with .root.Values.prometheusRelease }}{{ $_ := set $labels "release" (toString .) }}{{ end -}}
{{- merge (deepCopy .labels) $labels | toJson -}}
{{- end }}

{{/* The selector and the pod of either workload. Takes root, component, args and hostPaths. */}}
{{- define "exporter.workload" -}}
{{- $values := .root.Values -}}
{{- $own := index $values .component -}}
{{- $name := include "exporter.name" .root -}}
{{- $token := and (eq .component "pool") (or $values.token.existingSecret (and $values.token.value $name)) -}}
selector:
  matchLabels:
    {{- include "exporter.selector" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
template:
  metadata:
    labels:
      {{- include "exporter.labels" .root | nindent 6 }}
      app.kubernetes.io/component: {{ .component }}
  spec:
    automountServiceAccountToken: false
    {{- if .hostPaths }}
    # For the node's name, which becomes the label `machine`.
    hostNetwork: true
    {{- end }}
    imagePullSecrets: {{ toJson $values.image.pullSecrets }}
    nodeSelector: {{ toJson $own.nodeSelector }}
    tolerations: {{ toJson $own.tolerations }}
    securityContext:
      runAsNonRoot: true
      fsGroup: 10618
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: exporter
        image: {{ printf "%s:%s" $values.image.repository (toString ($values.image.tag | default .root.Chart.AppVersion)) | quote }}
        args:
          {{- range concat .args $own.extraArgs }}
          - {{ quote . }}
          {{- end }}
          {{- if $token }}
          - --htcondor.token-dir=/etc/htcondor-exporter/tokens.d
          {{- end }}
          {{- if $values.webConfigSecret }}
          - --web.config.file=/etc/htcondor-exporter/web/web.yml
          {{- end }}
        ports:
          - {name: metrics, containerPort: 10618}
        {{- if $values.webConfigSecret }}
        # The web configuration guards every path, and the kubelet has no credentials.
        livenessProbe: {tcpSocket: {port: metrics}, initialDelaySeconds: 10}
        readinessProbe: {tcpSocket: {port: metrics}}
        {{- else }}
        livenessProbe: {httpGet: {path: /-/healthy, port: metrics}, initialDelaySeconds: 10, timeoutSeconds: 10}
        readinessProbe: {httpGet: {path: /-/ready, port: metrics}, timeoutSeconds: 10}
        {{- end }}
        resources: {{ toJson $own.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
          - {name: state, mountPath: /var/lib/htcondor-exporter}
          {{- if $token }}
          - {name: token, mountPath: /etc/htcondor-exporter/tokens.d, readOnly: true}
          {{- end }}
          {{- if $values.webConfigSecret }}
          - {name: web, mountPath: /etc/htcondor-exporter/web, readOnly: true}
          {{- end }}
          {{- range .hostPaths }}
          - {name: {{ .name }}, mountPath: {{ .at }}, readOnly: true}
          {{- end }}
    volumes:
      - {name: state, emptyDir: {}}
      {{- if $token }}
      - {name: token, secret: {secretName: {{ quote $token }}, defaultMode: 288}} # 0440
      {{- end }}
      {{- if $values.webConfigSecret }}
      - {name: web, secret: {secretName: {{ quote $values.webConfigSecret }}, defaultMode: 288}}
      {{- end }}
      {{- range .hostPaths }}
      - {name: {{ .name }}, hostPath: {path: {{ quote .path }}, type: Directory}}
      {{- end }}
{{- end }}
