# A workload that meets Pod Security "restricted". Its probes have time to spare, however busy the node is.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      terminationGracePeriodSeconds: 2
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: app
          image: healthbridge-example:dev
          args: ["-addr=:50051"]
          ports: [{containerPort: 50051}]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          readinessProbe:
            exec: {command: [grpc_health_probe, "-addr=:50051", -connect-timeout=9s, -rpc-timeout=9s]}
            periodSeconds: 5
            timeoutSeconds: 20
