# Default probe timings, and a shell that can signal the sidecar.
apiVersion: v1
kind: Pod
metadata: {name: killable}
spec:
  shareProcessNamespace: true
  terminationGracePeriodSeconds: 3600
  securityContext: {runAsUser: 65532}
  containers:
    - name: app
      image: healthbridge-example:dev
      livenessProbe: {exec: {command: [grpc_health_probe, "-addr=:50051"]}}
      readinessProbe: {exec: {command: [grpc_health_probe, "-addr=:50051"]}}
    - name: shell
      image: busybox:stable
      command: [sleep, "3600"]
