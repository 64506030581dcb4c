package config

import (
	"time"

	"github.com/healthbridge/healthbridge/bridge"
	"github.com/healthbridge/healthbridge/internal/protofield"
)

// group is a heading of --help.
type group string

const (
	groupCheck     group = "What to check"
	groupHealthy   group = "What counts as healthy"
	groupSecurity  group = "Securing the connection"
	groupHeaders   group = "What to send"
	groupDeadlines group = "Other deadlines, which most checks do not need"
	groupAnswering group = "Answering"
	groupLogging   group = "Logging"
)

func groupsInOrder() []group {
	return []group{groupCheck, groupHealthy, groupSecurity, groupHeaders, groupDeadlines, groupAnswering, groupLogging}
}

// table holds every flag of the bridge, and is never changed. To add a target flag, add a field to [Target] and a
// row here. The injector writes a check's keys in this order, so moving a row would change users' manifests.
var table = []Flag{
	{
		Name: "addr", Scope: Call, Kind: Address, Native: NativeCovers, Example: ":1",
		group: groupCheck, help: "The gRPC server: host:port, :port, unix:///path or unix-abstract:name.",
		bind: func(d *draft) value { return parsed(&d.target.Addr, "ADDRESS", bridge.ParseAddress) },
	},
	{
		Name: "service", Scope: Call, Kind: Text, Native: NativeCovers, Example: "example",
		group: groupCheck, help: "The service to ask about. Each service is a check of its own. With none, ask about the whole server.",
		probeHelp: "The service to ask about. With none, ask about the whole server.",
		bind:      func(d *draft) value { return &list[string]{dest: &d.services, placeholder: "NAME", parse: verbatim} },
	},
	{
		Name: "method", Scope: Call, Example: "example.Service/Method",
		group: groupHealthy, help: "Call this unary method instead of the health service. The check passes if the call returns OK.",
		bind: func(d *draft) value { return parsed(&d.target.Method, "SERVICE/METHOD", parseMethod) },
	},
	{
		Name: "request", Scope: Call, Secret: true, Example: "1=1",
		group: groupHealthy,
		help:  "Set a field of the request that --method sends, by its number in the .proto file: '1.1=\"resnet\"' sets\nfield 1 of the message in field 1. A value is an integer, true, false or a string in quotes.",
		bind:  func(d *draft) value { return clearableList(&d.target.Request, "FIELD=VALUE", protofield.Parse) },
	},
	{
		Name: "expect", Scope: Call, Example: "1=1",
		group: groupHealthy,
		help:  "Pass only if the reply of --method has this value, such as 1=true or 1.2=30. A field that is missing\nfrom the reply counts as zero or empty. A repeated field matches if any of its elements does.\nWithout this flag, the content of the reply is not read.",
		bind:  func(d *draft) value { return clearableList(&d.target.Expect, "FIELD=VALUE", protofield.Parse) },
	},
	{
		Name: "ok-codes", Scope: Call, Example: "OK",
		group: groupHealthy, help: "The gRPC codes that pass as well as OK, by name or by number.",
		bind: func(d *draft) value { return codeList(&d.target.OKCodes) },
	},
	{
		Name: "any-status", Scope: Call, Kind: Switch, Example: "true",
		group: groupHealthy, help: "Count every status of the health service as healthy, even NOT_SERVING.",
		bind: func(d *draft) value { return onOff(&d.target.AnyStatus) },
	},
	{
		Name: "interval", Scope: Polling, Kind: Duration, InArgsAnnotation: true, Native: NativeCovers, Example: "1s",
		group: groupCheck, help: "How often to poll the server.",
		bind: func(d *draft) value { return duration(&d.target.Interval, time.Millisecond, day) },
	},
	{
		Name: "timeout", Scope: Polling, Kind: Duration, InArgsAnnotation: true, Native: NativeCovers, Example: "24h",
		group: groupCheck, help: "How long one poll may take in all: the connection, the TLS handshake and the reply.",
		bind: func(d *draft) value { return duration(&d.target.Timeout, time.Nanosecond, day) },
	},
	{
		Name: "connect-timeout", Scope: Call, Kind: Duration, InArgsAnnotation: true, Native: NativeCovers, Example: "1s",
		group:     groupDeadlines,
		help:      "This flag lets you copy grpc_health_probe's arguments. It sets --timeout to this value plus the limit\non the reply. That limit is --rpc-timeout or --reply-timeout, or 1s if you give neither.\nDo not give both this flag and --timeout.",
		probeHelp: "How long to keep trying to connect.",
		bind:      func(d *draft) value { return duration(&d.connectTimeout, time.Nanosecond, forever) },
	},
	{
		Name: "rpc-timeout", Scope: Call, Kind: Duration, InArgsAnnotation: true, Native: NativeCovers, Example: "1s",
		group:     groupDeadlines,
		help:      "How long the reply may take, as in grpc_health_probe. If you give no --timeout, the timeout\nbecomes --rpc-timeout plus --connect-timeout. A missing --connect-timeout counts as 1s.",
		probeHelp: "How long the reply may take.",
		bind:      func(d *draft) value { return duration(&d.rpcTimeout, time.Nanosecond, forever) },
	},
	{
		Name: "reply-timeout", Scope: Polling, Kind: Duration, InArgsAnnotation: true, Native: NativeCovers, Example: "1ms",
		group: groupDeadlines,
		help:  "How long the reply may take, as a part of --timeout. Without this flag, the reply may take all that\nremains of --timeout. The default of --timeout is raised to at least --reply-timeout plus 1s.",
		bind:  func(d *draft) value { return duration(&d.target.ReplyTimeout, 0, day) },
	},
	{
		Name: "confirm-timeout", Scope: Polling, Kind: Duration, InArgsAnnotation: true, Native: NativeCovers, Example: "24h",
		group: groupDeadlines, shownDefault: bridge.DefaultConfirmTimeout.String(),
		help: "How long an HTTP request that is about to fail may wait for a new poll. Keep it under the\ncaller's own timeout.",
		bind: func(d *draft) value { return parsed(&d.target.ConfirmTimeout, "DURATION", parseConfirmTimeout) },
	},
	{
		Name: "connect-wait", Scope: Polling, Kind: Duration, InArgsAnnotation: true, Native: NativeCovers, Example: "1ms",
		group: groupDeadlines,
		help:  "How long an HTTP request that is about to fail may wait for the server to start listening. Without\nthis flag, a refused connection fails the request at once. The wait is a part of --confirm-timeout.\nIf you give no --confirm-timeout, that becomes --connect-wait plus 100ms.",
		bind:  func(d *draft) value { return duration(&d.target.ConnectWait, 0, day) },
	},
	{
		Name: "max-connection-age", Scope: Polling, Kind: Duration, InArgsAnnotation: true, Native: NativeCovers, Example: "1s",
		group: groupCheck, help: "Replace the connection to the server when it is this old. With 0, each poll makes a new one.",
		bind: func(d *draft) value { return duration(&d.target.MaxConnectionAge, 0, forever) },
	},
	{
		Name: "watch", Scope: Polling, Kind: Switch, InArgsAnnotation: true, Example: "true",
		group: groupCheck, help: "Also hold a Watch stream, and poll as soon as it reports a change. This can harm a Python server.",
		bind: func(d *draft) value { return onOff(&d.target.Watch) },
	},

	{
		Name: "tls", Scope: Call, Kind: Switch, Native: NativeLacksSecurity,
		group: groupSecurity, help: "Connect to the server with TLS.",
		bind: func(d *draft) value { return onOff(&d.target.TLS.Enabled) },
	},
	{
		Name: "tls-no-verify", Scope: Call, Kind: Switch, Native: NativeLacksSecurity,
		group: groupSecurity, help: "Accept any certificate from the server.",
		bind: func(d *draft) value { return onOff(&d.target.TLS.NoVerify) },
	},
	{
		Name: "tls-ca-cert", Scope: Call, Kind: Path, Native: NativeLacksSecurity, Example: "ca.crt",
		group: groupSecurity, help: "The CA certificates to trust, instead of the system's.",
		bind: func(d *draft) value { return path(&d.target.TLS.CACert) },
	},
	{
		Name: "tls-client-cert", Scope: Call, Kind: Path, Native: NativeLacksSecurity, Example: "tls.crt",
		group: groupSecurity, help: "The client certificate, for mutual TLS.",
		bind: func(d *draft) value { return path(&d.target.TLS.ClientCert) },
	},
	{
		Name: "tls-client-key", Scope: Call, Kind: Path, Native: NativeLacksSecurity, Example: "tls.key",
		group: groupSecurity, help: "The private key of the client certificate.",
		bind: func(d *draft) value { return path(&d.target.TLS.ClientKey) },
	},
	{
		Name: "tls-server-name", Scope: Call, Kind: Text, Native: NativeLacksSecurity, Example: "example.com",
		group: groupSecurity, help: "The name that the server's certificate must have, instead of the address's host.",
		bind: func(d *draft) value { return parsed(&d.target.TLS.ServerName, "NAME", parseHostName) },
	},
	{
		Name: "spiffe", Scope: Call, Kind: Switch, Native: NativeLacksSecurity,
		group: groupSecurity, help: "Use mutual TLS, with an identity from the SPIFFE Workload API at SPIFFE_ENDPOINT_SOCKET.",
		bind: func(d *draft) value { return onOff(&d.target.SPIFFE) },
	},
	{
		Name: "spiffe-id", Scope: Call, Kind: Text, Native: NativeLacksSecurity, Example: "spiffe://example.com/app",
		group: groupSecurity, help: "The SPIFFE ID that the server must have. Without it, any trusted ID is accepted.",
		bind: func(d *draft) value { return parsed(&d.target.SPIFFEID, "ID", parseSPIFFEID) },
	},
	{
		Name: "alts", Scope: Call, Kind: Switch, Native: NativeLacksSecurity,
		group: groupSecurity, help: "Connect to the server with ALTS, on Google Cloud.",
		bind: func(d *draft) value { return onOff(&d.target.ALTS) },
	},

	{
		Name: "rpc-header", Scope: Call, Kind: HeaderText, Secret: true, InArgsAnnotation: true, Native: NativeLacksHeaders, Example: "a: b",
		group: groupHeaders, help: "A header to send with each call.",
		bind: func(d *draft) value { return clearableList(&d.target.Headers, "'NAME: VALUE'", parseHeader) },
	},
	{
		Name: "rpc-header-file", Scope: Call, Kind: HeaderFile, Native: NativeLacksHeaders, Example: "a: file",
		group: groupHeaders, help: "A header whose value is read from a file for each call.",
		bind: func(d *draft) value { return clearableList(&d.target.HeaderFiles, "'NAME: PATH'", parseHeaderFile) },
	},
	{
		Name: "bearer-token-file", Scope: Call, Kind: Path, Native: NativeLacksHeaders, Example: "token",
		group: groupHeaders, help: "Send the token in this file, as the header 'authorization: Bearer TOKEN'.",
		bind: func(d *draft) value { return path(&d.target.BearerTokenFile) },
	},
	{
		Name: "authority", Scope: Call, Kind: Text, InArgsAnnotation: true, Native: NativeLacksHeaders, Example: "example.com",
		group: groupHeaders, help: "The :authority header. Without it, send --tls-server-name or else the address.",
		probeHelp: "The :authority header. Without it, send -tls-server-name or else the address.",
		bind:      func(d *draft) value { return parsed(&d.target.Authority, "NAME", parseHostName) },
	},
	{
		Name: "user-agent", Scope: Call, Kind: Text, InArgsAnnotation: true, Native: NativeLacksHeaders, Example: "example",
		group: groupHeaders, help: "The user-agent header. Without it, send healthbridge/VERSION.",
		probeHelp: "The user-agent header. Without it, send grpc_health_probe.",
		bind:      func(d *draft) value { return parsed(&d.target.UserAgent, "TEXT", parseUserAgent) },
	},
	{
		Name: "gzip", Scope: Call, Kind: Switch, InArgsAnnotation: true, Native: NativeLacksHeaders, Example: "true",
		group: groupHeaders, help: "Compress requests with gzip.",
		bind: func(d *draft) value { return onOff(&d.target.Gzip) },
	},

	{
		Name: "check", Secret: true,
		group: groupCheck,
		help:  "One of several checks, such as name=db,addr=:9000. The key 'name' names the check. The other keys\nare the flags that say which server to call and how, without their dashes, such as addr or timeout.\nIf you leave a key out, the check uses the value of the flag with that name.",
		bind: func(d *draft) value {
			return &list[string]{dest: &d.checkTexts, placeholder: "KEY=VALUE,...", parse: verbatim}
		},
	},
	{
		Name: "wait-for-credentials", Kind: Switch, Example: "true",
		group: groupSecurity, help: "Start even if a certificate, key or token cannot be read yet.",
		bind: func(d *draft) value { return onOff(&d.bridge.WaitForCredentials) },
	},
	{
		Name: "listen", Example: ":1",
		group: groupAnswering, help: "Where to serve HTTP. With port 0, the system chooses a port, and the log names it.",
		bind: func(d *draft) value { return parsed(&d.bridge.Listen, "ADDRESS", parseListen) },
	},
	{
		Name: "listen-tls-cert", Kind: Path, Example: "tls.crt",
		group: groupAnswering, help: "Serve HTTPS instead, with this certificate.",
		bind: func(d *draft) value { return path(&d.bridge.ListenTLS.Cert) },
	},
	{
		Name: "listen-tls-key", Kind: Path, Example: "tls.key",
		group: groupAnswering, help: "The private key of the HTTPS certificate.",
		bind: func(d *draft) value { return path(&d.bridge.ListenTLS.Key) },
	},
	{
		Name: "listen-tls-client-ca", Kind: Path, Example: "ca.crt",
		group: groupAnswering, help: "Require each HTTPS caller to have a certificate from one of these CAs.",
		bind: func(d *draft) value { return path(&d.bridge.ListenTLS.ClientCA) },
	},
	{
		Name: "listen-http2", Kind: Switch, InArgsAnnotation: true, Example: "true",
		group: groupAnswering, help: "Also answer HTTP/2 requests and gRPC health checks on the same port.",
		bind: func(d *draft) value { return onOff(&d.bridge.ListenHTTP2) },
	},
	{
		Name: "max-connections", Example: "200",
		group: groupAnswering, help: "How many callers' connections to hold at once. A TLS connection counts as two. At most 80% of the\nconnections may stay open between requests (keep-alive). The others are closed after one answer.",
		bind: func(d *draft) value { return count(&d.bridge.MaxConnections, leastMaxConnections) },
	},
	{
		Name: "supervise", Kind: Switch, Example: "true",
		group: groupAnswering,
		help:  "Hold the port in a small parent process, which replaces the worker process if that exits or hangs.\nThe container image turns this on.",
		bind:  func(d *draft) value { return onOff(&d.bridge.Supervise) },
	},
	{
		Name: "failure-threshold", InArgsAnnotation: true, Example: "1",
		group: groupAnswering, help: "How many polls in a row must fail before /readyz fails. NOT_SERVING, a lost connection and the\nstate unknown fail it at once.",
		bind: func(d *draft) value { return count(&d.bridge.FailureThreshold, 1) },
	},
	{
		Name: "success-threshold", InArgsAnnotation: true, Example: "1",
		group: groupAnswering, help: "How many polls in a row must succeed before /readyz passes again.",
		bind: func(d *draft) value { return count(&d.bridge.SuccessThreshold, 1) },
	},
	{
		Name: "drain", Kind: Duration, InArgsAnnotation: true, Example: "1s",
		group: groupAnswering, help: "After SIGTERM, fail /readyz for this long before exiting. Without it, exit at once.",
		bind: func(d *draft) value { return duration(&d.bridge.Drain, 0, day) },
	},
	{
		Name: "drain-file", Kind: Path, Example: "drain",
		group: groupAnswering, help: "Fail /readyz while this file exists.",
		bind: func(d *draft) value { return path(&d.bridge.DrainFile) },
	},

	{
		Name: "log-level", InArgsAnnotation: true, Example: "info",
		group: groupLogging, help: "The least important lines to log: debug, info, warn or error.",
		bind: func(d *draft) value { return oneOf(&d.bridge.LogLevel, "LEVEL", "debug", "info", "warn", "error") },
	},
	{
		Name: "log-format", InArgsAnnotation: true, Example: "auto",
		group: groupLogging, help: "json, console, or auto, which is console on a terminal and json elsewhere.",
		bind: func(d *draft) value { return oneOf(&d.bridge.LogFormat, "FORMAT", LogAuto, LogJSON, LogConsole) },
	},
	{
		Name: "v", Kind: Switch, InArgsAnnotation: true, Example: "true",
		group: groupLogging, help: "The same as --log-level=debug.",
		probeHelp: "Say what is tried, and how long it takes.",
		bind:      func(d *draft) value { return onOff(&d.verbose) },
	},
}
