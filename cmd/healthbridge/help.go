package main

import (
	"github.com/healthbridge/healthbridge/internal/config"
	"github.com/healthbridge/healthbridge/internal/route"
)

func bridgeHelp() string {
	return `healthbridge polls a gRPC health service, and answers HTTP health checks from memory.

Usage:
  healthbridge [flags]           serve ` + route.List() + `
  healthbridge probe [flags]     check once, in place of grpc_health_probe
  healthbridge doctor [flags]    find the layer that fails, and the flag that fixes it
  healthbridge status [URL]      ask a running bridge, and show its checks
  healthbridge --version

Examples:
  healthbridge --addr :9000 --service shop.Cart --watch
  healthbridge --addr unix:///run/app.sock --bearer-token-file /run/token
  healthbridge --tls --tls-ca-cert ca.crt --tls-client-cert tls.crt --tls-client-key tls.key
  healthbridge --check name=api,addr=:9000 --check name=db,addr=:9001,tls=true
` + config.BridgeUsage() + `
A single dash works too. Each flag has a variable, such as HEALTHBRIDGE_TLS_CA_CERT; a repeatable one takes a
value on each line. A --check key beats a flag, which beats its variable.
`
}

func probeHelp() string {
	return `Usage: healthbridge probe -addr ADDRESS [flags]

Checks a gRPC health service once. It takes grpc_health_probe's flags, and runs under that name too.

Exit codes: 0 serving, 1 bad arguments or files, 2 no connection, 3 the RPC failed, 4 not serving,
20 no SPIFFE identity.
` + config.ProbeUsage()
}

func doctorHelp() string {
	return `Usage: healthbridge doctor [flags]

Walks the layers between here and a health service, and stops at the first that fails, with the fix.
It takes the bridge's flags and variables (see healthbridge --help), and contacts only the target.
With no flags, in a bridge's container, it takes that bridge's.

Exit codes: 0 healthy, 1 not, 2 bad flags.

Examples:
  healthbridge doctor --addr :9000
  healthbridge doctor --addr app.internal:443 --tls --service shop.Cart
  sudo healthbridge doctor --env-file /etc/healthbridge/healthbridge.env
` + config.DoctorUsage()
}

func statusHelp() string {
	return `Usage: healthbridge status [URL] [flags]

Asks a running bridge the question in the URL's path, or else /healthz, and shows its checks and their recent
changes. URL defaults to HEALTHBRIDGE_LISTEN, then to http://localhost:8086. The --tls-* flags are for a bridge
that listens on HTTPS.

Exit codes: 0 it passes, 1 it does not, 2 bad flags.

Examples:
  healthbridge status
  healthbridge status -q --wait 30s localhost:8086/readyz/api
` + config.StatusUsage()
}
