# The API server fills timeoutSeconds in before Istio sees a pod, and Istio's agent relies on that.
apiVersion: v1
kind: Pod
metadata:
  name: cart
  namespace: shop
  labels: {sidecar.istio.io/inject: "true"}
  annotations: {ANNOTATIONS}
spec:
  containers:
    - name: app
      image: cart:1
      ports: [{containerPort: APP_PORT}]
      startupProbe:
        exec: {command: [grpc_health_probe, "-addr=:APP_PORT"]}
        periodSeconds: 2
        timeoutSeconds: 1
      readinessProbe:
        exec: {command: [grpc_health_probe, "-addr=:APP_PORT"]}
        periodSeconds: 2
        timeoutSeconds: 1
      livenessProbe:
        exec: {command: [grpc_health_probe, "-addr=:APP_PORT"]}
        periodSeconds: 2
        timeoutSeconds: 1
