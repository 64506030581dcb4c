# An exec probe runs inside the app's CPU limit, which four busy loops use up.
apiVersion: v1
kind: Pod
metadata: {name: starved}
spec:
  containers:
    - name: app
      image: healthbridge-example:dev
      args: [-busy=4]
      # A thread for each loop, and some for the server, so that they compete as processes would.
      env: [{name: GOMAXPROCS, value: "8"}]
      resources:
        limits: {cpu: 50m}
      livenessProbe:
        exec: {command: [grpc_health_probe, "-addr=:50051"]}
        initialDelaySeconds: 10
        periodSeconds: 2
