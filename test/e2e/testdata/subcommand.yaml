# An app that is probed by a subcommand of its own, whose meaning only the annotation tells.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata:
      labels: {app: cart}
      annotations:
        healthbridge/probe.app: --addr=:6649 --service=shop.Cart
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: healthbridge-example:dev
          args: ["-addr=:6649", "-services=shop.Cart"]
          readinessProbe:
            exec: {command: [app, "-addr=127.0.0.1:6649", check, shop.Cart]}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 1
          livenessProbe:
            exec: {command: [app, "-addr=127.0.0.1:6649", check, shop.Cart]}
            timeoutSeconds: 5
            failureThreshold: 12
