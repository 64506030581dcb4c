apiVersion: apps/v1
kind: Deployment
metadata: {name: fleet}
spec:
  replicas: 1
  selector: {matchLabels: {app: fleet}}
  template:
    metadata: {labels: {app: fleet}}
    spec:
      terminationGracePeriodSeconds: 1
      initContainers: []
      containers:
        - name: app
          image: healthbridge-example:dev
          livenessProbe: {exec: {command: [grpc_health_probe, "-addr=:50051"]}}
          readinessProbe: {exec: {command: [grpc_health_probe, "-addr=:50051"]}}
