apiVersion: v1
kind: Pod
metadata:
  name: labelled
  labels: {healthbridge/inject: "true"}
spec:
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  volumes:
    - {name: tls, secret: {secretName: tls}}
  containers:
    - name: app
      image: healthbridge-example:dev
      args: [-tls-cert=/tls/tls.crt, -tls-key=/tls/tls.key, -tls-client-ca=/tls/ca.crt]
      volumeMounts: [{name: tls, mountPath: /tls}]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      readinessProbe:
        periodSeconds: 2
        exec:
          command:
            - grpc_health_probe
            - -addr=:50051
            - -tls
            - -tls-ca-cert=/tls/ca.crt
            - -tls-client-cert=/tls/tls.crt
            - -tls-client-key=/tls/tls.key
            - -tls-server-name=app.example
