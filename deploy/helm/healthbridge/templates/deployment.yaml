{{- $paired := include "healthbridge.pairedImage" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "healthbridge.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "healthbridge.labels" . | nindent 4 }}
  annotations:
    healthbridge.local/paired-image: {{ quote $paired }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "healthbridge.selector" . | nindent 6 }}
  template:
    metadata:
      {{- /* The webhook's own pods opt out whatever podLabels says. Otherwise, with Fail, none could start while it is down. */}}
      {{- $own := merge (dict "healthbridge/inject" "false") (include "healthbridge.labels" . | fromYaml) }}
      labels: {{- merge $own (default dict .Values.podLabels) | toYaml | nindent 8 }}
      {{- $annotations := deepCopy (default dict .Values.podAnnotations) }}
      {{- if not .Values.certManager.enabled }}
      {{- /* A renewal then replaces the replicas. kubelet would take a minute or more to update their files. */}}
      {{- $_ := set $annotations "healthbridge.local/certificate-expiry" (include "healthbridge.expiry" .) }}
      {{- end }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- if include "healthbridge.readsLimitRanges" . }}
      serviceAccountName: {{ include "healthbridge.name" . }}
      automountServiceAccountToken: true
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      {{- include "healthbridge.pod" . | nindent 6 }}
      {{- if dig "sidecar" "checkImage" true .Values.AsMap }}
      # A replica never starts to inject an image that cannot be pulled or run, so the old replicas go on.
      initContainers:
        - name: check-sidecar-image
          image: {{ include "healthbridge.sidecarImage" . | quote }}
          {{- with .Values.sidecar.imagePullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args:
            - --wait-for-credentials # which any sidecar knows, and the injector does not
            {{- if ne $paired (include "healthbridge.image" .) }}
            - --confirm-timeout=1s # which this injector writes, and a sidecar from before chart 0.3.0 refuses
            {{- end }}
            - --version
          {{- include "healthbridge.confinement" . | nindent 10 }}
      {{- end }}
      containers:
        - name: webhook
          {{- include "healthbridge.container" . | nindent 10 }}
          args: {{- include "healthbridge.args" . | nindent 12 }}
          ports:
            - {name: https, containerPort: 8443}
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 3
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: {{ include "healthbridge.secret" . }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- else }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "healthbridge.selector" . | nindent 20 }}
      {{- end }}
