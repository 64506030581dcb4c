apiVersion: v1
kind: Pod
metadata: {name: plain}
spec:
  containers:
    - name: app
      image: healthbridge-example:dev
      readinessProbe:
        exec: {command: [grpc_health_probe, "-addr=:50051"]}
        periodSeconds: 2
