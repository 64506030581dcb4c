# An app that is restarted a few seconds after it fails. It binds no port, so it can be on the host's network too.
apiVersion: v1
kind: Pod
metadata: {name: cart}
spec:
  hostNetwork: false
  shareProcessNamespace: true
  terminationGracePeriodSeconds: 2
  securityContext: {runAsUser: 65532}
  volumes: [{name: run, emptyDir: {}}]
  containers:
    - name: app
      image: healthbridge-example:dev
      args: ["-addr=unix:/run/app/grpc.sock", "-control=unix:/run/app/control.sock"]
      volumeMounts: [{name: run, mountPath: /run/app}]
      startupProbe:
        exec: {command: [grpc_health_probe, "-addr=unix:///run/app/grpc.sock"]}
        periodSeconds: 1
        timeoutSeconds: 3
        failureThreshold: 90
      livenessProbe:
        exec: {command: [grpc_health_probe, "-addr=unix:///run/app/grpc.sock"]}
        periodSeconds: 2
        timeoutSeconds: 3
    - name: shell
      image: busybox:stable
      command: [sleep, "3600"]
