# What a metrics server reports of scaled.yaml while its app is throttled.
apiVersion: metrics.k8s.io/v1beta1
kind: PodMetrics
metadata:
  name: NAME
  labels: {app: scaled}
timestamp: "NOW"
window: 1s
containers:
  - {name: app, usage: {cpu: 97m}}
  - {name: healthbridge, usage: {cpu: 1m}}
