package main

import (
	"github.com/healthbridge/healthbridge/internal/config"
	"github.com/healthbridge/healthbridge/internal/route"
)

func bridgeHelp() string {
	return `healthbridge polls a gRPC health service, and answers HTTP health checks from memory.

Usage:
  healthbridge [flags]           poll the server, and answer health checks
  healthbridge probe [flags]     check once, in place of grpc_health_probe
  healthbridge doctor [flags]    find out why a check fails, and which flag fixes it
  healthbridge status [URL]      ask a running bridge, and show its checks
  healthbridge --version

Routes: ` + route.List() + `

Exit codes: 0 after SIGTERM or SIGINT, 1 it cannot listen, 2 bad settings or unreadable credentials.

Examples:
  healthbridge --addr :9000 --service shop.Cart
  healthbridge --addr unix:///run/app.sock --bearer-token-file /run/token
  healthbridge --tls --tls-ca-cert ca.crt --tls-client-cert tls.crt --tls-client-key tls.key
  healthbridge --check name=api,addr=:9000 --check name=db,addr=:9001,tls=true
  healthbridge --addr :8001 --method inference.GRPCInferenceService/ServerReady --expect 1=true
` + config.BridgeUsage() + `
A flag may also be written with one dash. A key of a --check overrides its flag, and a flag overrides its variable.
The variable of a repeatable flag takes one value on each line. An unknown HEALTHBRIDGE_* variable is an error, except
in a Kubernetes pod, where it is a warning.
`
}

func probeHelp() string {
	return `Usage: healthbridge probe -addr ADDRESS [flags]

Checks a gRPC health service once. It takes grpc_health_probe's flags, and reads no HEALTHBRIDGE_* variable.
If you copy or link healthbridge under the name grpc_health_probe, it runs this command.

Exit codes: 0 serving, 1 bad arguments or files, 2 no connection, 3 the RPC failed, 4 not serving,
20 no SPIFFE identity.
` + config.ProbeUsage()
}

func doctorHelp() string {
	return `Usage: healthbridge doctor [flags]

Tries each step of a check in turn: the DNS lookup, the connection, TLS, HTTP/2 and the call. It stops at the first
step that fails, and says how to fix it. It also finds out whether another program holds the --listen address.

It takes the bridge's flags and variables (see healthbridge --help), and contacts only the servers that they name.
When it is run with no flags in a bridge's container, it uses the flags of that bridge.

Exit codes: 0 all is well, 1 a check fails or the address is taken, 2 bad settings or unreadable credentials.

Examples:
  healthbridge doctor --addr :9000
  healthbridge doctor --addr app.internal:443 --tls --service shop.Cart
  sudo healthbridge doctor --env-file /etc/healthbridge/healthbridge.env
` + config.DoctorUsage()
}

func statusHelp() string {
	return `Usage: healthbridge status [URL] [flags]

Asks a running bridge for the route in the URL, and shows the bridge's checks and their recent changes. If the URL has
no path, the route is /healthz. Without a URL, it uses the address in HEALTHBRIDGE_LISTEN. If that variable is not set,
it uses http://localhost:8086.

The --tls-* flags are for a bridge that listens on HTTPS, and "the server" in their help is that bridge.

Exit codes: 0 the route passes, 1 it fails or the bridge does not answer, 2 bad flags.

Examples:
  healthbridge status
  healthbridge status -q --wait 30s localhost:8086/readyz/api
  sudo healthbridge status --env-file /etc/healthbridge/cart.env
` + config.StatusUsage()
}
