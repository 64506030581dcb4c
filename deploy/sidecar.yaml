# An app whose probes go through healthbridge, to copy from. It needs Kubernetes 1.29 or later, and meets Pod
# Security "restricted". `make image` builds both images.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: example
spec:
  selector:
    matchLabels: {app: example}
  template:
    metadata:
      labels: {app: example}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}

      initContainers:
        - name: healthbridge
          image: healthbridge:dev
          # This makes it a native sidecar: it starts before the app, stops after it, and lets a Job complete.
          restartPolicy: Always
          # A failure is confirmed for nearly all of the probes' timeoutSeconds, which is 1.
          args: ["--addr=localhost:50051", "--confirm-timeout=950ms"]
          ports:
            - {name: healthbridge, containerPort: 8086}
          # /ping is about the bridge alone. Give it no startup probe: the app does not start until that passes.
          # These timings replace a frozen sidecar before the app's liveness probe, below, runs out of failures.
          livenessProbe:
            httpGet: {port: 8086, path: /ping}
            initialDelaySeconds: 16
            periodSeconds: 4
            timeoutSeconds: 3
            failureThreshold: 2
            terminationGracePeriodSeconds: 1
          # docs/performance.md has the measurements behind these.
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

      containers:
        - name: app
          image: healthbridge-example:dev
          args: ["-addr=:50051"]
          ports:
            - {name: grpc, containerPort: 50051}
          # The probes are on the app, because a probe restarts only the container that declares it. Their port
          # is a number, because kubelet looks a name up only in that container.
          startupProbe:
            httpGet: {port: 8086, path: /healthz}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {port: 8086, path: /readyz}
            periodSeconds: 2
          # /livez fails when the app is gone or hung, and passes NOT_SERVING, which a restart seldom mends.
          # Use /livez?strict if your app says NOT_SERVING to ask for one.
          livenessProbe:
            httpGet: {port: 8086, path: /livez}
            periodSeconds: 10
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
