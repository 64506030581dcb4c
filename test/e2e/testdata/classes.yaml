apiVersion: v1
kind: Pod
metadata: {name: guaranteed}
spec:
  containers:
    - name: app
      image: healthbridge-example:dev
      resources:
        limits: {cpu: 100m, memory: 64Mi}
      readinessProbe:
        exec: {command: [grpc_health_probe, "-addr=:50051"]}
        periodSeconds: 2
---
apiVersion: v1
kind: Pod
metadata: {name: best-effort}
spec:
  containers:
    - name: app
      image: healthbridge-example:dev
      readinessProbe:
        exec: {command: [grpc_health_probe, "-addr=:50051"]}
        periodSeconds: 2
---
apiVersion: batch/v1
kind: Job
metadata: {name: finite}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: healthbridge-example:dev
          args: [-exit-after=8s]
          readinessProbe:
            exec: {command: [grpc_health_probe, "-addr=:50051"]}
            periodSeconds: 2
