# During a rollout, three of these share the node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: agent}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      securityContext: {runAsUser: 1000}
      volumes: [{name: run, emptyDir: {}}]
      containers:
        - name: app
          image: healthbridge-example:dev
          args: ["-addr=unix:/run/agent/grpc.sock", "-control=unix:/run/agent/control.sock"]
          volumeMounts: [{name: run, mountPath: /run/agent}]
          readinessProbe:
            exec: {command: [grpc_health_probe, "-addr=unix:///run/agent/grpc.sock"]}
            periodSeconds: 1
