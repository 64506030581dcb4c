# Only the user of the app's image can read the key, and the manifest does not say who that is.
apiVersion: v1
kind: Pod
metadata: {name: private}
spec:
  terminationGracePeriodSeconds: 2
  volumes:
    - {name: issued, secret: {secretName: tls}}
    - {name: tls, emptyDir: {}}
  initContainers:
    - name: copy
      image: busybox:stable
      command: [sh, -c, "cp /issued/*.* /tls/ && chmod 600 /tls/tls.key"]
      securityContext: {runAsUser: 65532}
      volumeMounts: [{name: issued, mountPath: /issued}, {name: tls, mountPath: /tls}]
  containers:
    - name: app
      image: healthbridge-example:dev
      args: [-tls-cert=/tls/tls.crt, -tls-key=/tls/tls.key, -tls-client-ca=/tls/ca.crt]
      volumeMounts: [{name: tls, mountPath: /tls}]
      readinessProbe:
        periodSeconds: 5
        timeoutSeconds: 20
        exec:
          command:
            - grpc_health_probe
            - -addr=:50051
            - -connect-timeout=9s
            - -rpc-timeout=9s
            - -tls
            - -tls-ca-cert=/tls/ca.crt
            - -tls-client-cert=/tls/tls.crt
            - -tls-client-key=/tls/tls.key
            - -tls-server-name=app.example
