// Package config turns arguments and variables into settings. It holds the one definition of the target flags,
// which the bridge, probe, doctor and the injector share. It reads no files and opens no sockets.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc/codes"

	"github.com/healthbridge/healthbridge/bridge"
)

// Target is the target flags of one check.
type Target struct {
	Addr             bridge.Address
	Service          string
	Interval         time.Duration
	Timeout          time.Duration
	ReplyTimeout     time.Duration // 0 is none
	ConfirmTimeout   time.Duration // 0 is the bridge's default
	ConnectWait      time.Duration
	MaxConnectionAge time.Duration // 0 dials for every poll
	Watch            bool

	Method    string
	OKCodes   []codes.Code
	AnyStatus bool

	TLS      TLS
	SPIFFE   bool
	SPIFFEID string
	ALTS     bool

	Headers         []Header
	HeaderFiles     []Header
	BearerTokenFile string
	Authority       string
	UserAgent       string // "" is the command's own
	Gzip            bool
}

// TLS is --tls and the --tls-* flags.
type TLS struct {
	Enabled, NoVerify             bool
	CACert, ClientCert, ClientKey string
	ServerName                    string
}

// DefaultTarget returns the target of a bridge that is given no flags.
func DefaultTarget() Target {
	addr, _ := bridge.ParseAddress("localhost:50051") // a valid constant
	return Target{
		Addr:             addr,
		Interval:         bridge.DefaultInterval,
		Timeout:          bridge.DefaultTimeout,
		MaxConnectionAge: bridge.DefaultMaxConnectionAge,
	}
}

// draft is a Target while settings are still being applied to it.
type draft struct {
	Target
	services                   []string
	connectTimeout, rpcTimeout time.Duration // 0 until given
}

// flags returns the target flags, bound to d.
func (d *draft) flags() *pflag.FlagSet {
	return merge(d.pollFlags(), d.securityFlags(), d.requestFlags())
}

func (d *draft) pollFlags() *pflag.FlagSet {
	fs := newFlagSet("What to check")
	fs.Var(scalar[bridge.Address]{&d.Addr, "ADDRESS", bridge.ParseAddress}, "addr", "host:port, :port, unix:///path or unix-abstract:name")
	fs.Var(&list[string]{dest: &d.services, kind: "NAME", parse: verbatim}, "service", `service to ask about; "" is the whole server`)
	fs.Var(scalar[string]{&d.Method, "SERVICE/METHOD", parseMethod}, "method", "call this unary method with an empty message instead; OK passes")
	fs.Var(newCodeList(&d.OKCodes), "ok-codes", "gRPC codes that pass as well as OK, by name or number")
	boolFlag(fs, &d.AnyStatus, "any-status", "pass whatever status the health service gives, NOT_SERVING too")
	fs.Var(duration(&d.Interval, time.Millisecond, day), "interval", "from the start of one poll to the next")
	fs.Var(duration(&d.Timeout, time.Nanosecond, day), "timeout", "one deadline for dial, handshake and RPC")
	fs.Var(duration(&d.connectTimeout, time.Nanosecond, forever), "connect-timeout", "with --rpc-timeout (1s each), sets --timeout to their sum")
	fs.Var(duration(&d.rpcTimeout, time.Nanosecond, forever), "rpc-timeout", "see --connect-timeout")
	fs.Var(duration(&d.ReplyTimeout, 0, day), "reply-timeout", "a deadline for the RPC alone, within --timeout")
	fs.Var(zeroIsAtOnce{duration(&d.ConfirmTimeout, 0, day), &d.ConfirmTimeout}, "confirm-timeout",
		"how long a failing request may wait for a new poll (default "+bridge.DefaultConfirmTimeout.String()+")")
	fs.Var(duration(&d.ConnectWait, 0, day), "connect-wait", "how long it waits for the app to listen, within --confirm-timeout")
	fs.Var(duration(&d.MaxConnectionAge, 0, forever), "max-connection-age", "replace a connection this old; 0 dials for every poll")
	boolFlag(fs, &d.Watch, "watch", "poll as soon as a Watch stream reports a change; can harm Python servers")
	return fs
}

func (d *draft) securityFlags() *pflag.FlagSet {
	fs := newFlagSet("Securing the connection")
	boolFlag(fs, &d.TLS.Enabled, "tls", "use TLS")
	boolFlag(fs, &d.TLS.NoVerify, "tls-no-verify", "accept any server certificate")
	fs.Var(path(&d.TLS.CACert), "tls-ca-cert", "CA certificates to trust instead of the system's")
	fs.Var(path(&d.TLS.ClientCert), "tls-client-cert", "client certificate, for mutual TLS")
	fs.Var(path(&d.TLS.ClientKey), "tls-client-key", "its private key")
	fs.Var(scalar[string]{&d.TLS.ServerName, "NAME", parseHostName}, "tls-server-name", "name to verify, instead of the host")
	boolFlag(fs, &d.SPIFFE, "spiffe", "mutual TLS from the Workload API at SPIFFE_ENDPOINT_SOCKET")
	fs.Var(scalar[string]{&d.SPIFFEID, "ID", parseSPIFFEID}, "spiffe-id", "the SPIFFE ID that the server must have")
	boolFlag(fs, &d.ALTS, "alts", "use ALTS, on Google Cloud")
	return fs
}

func (d *draft) requestFlags() *pflag.FlagSet {
	fs := newFlagSet("What to send")
	fs.Var(&list[Header]{dest: &d.Headers, kind: "'NAME: VALUE'", parse: parseHeader, emptyClears: true}, "rpc-header", "a header for each RPC")
	fs.Var(&list[Header]{dest: &d.HeaderFiles, kind: "'NAME: PATH'", parse: parseHeaderFile, emptyClears: true}, "rpc-header-file", "a header whose value is in a file")
	fs.Var(path(&d.BearerTokenFile), "bearer-token-file", "send 'authorization: Bearer' and this file's contents")
	fs.Var(scalar[string]{&d.Authority, "NAME", parseHostName}, "authority", "the :authority header")
	fs.Var(scalar[string]{&d.UserAgent, "TEXT", parseUserAgent}, "user-agent", "the user-agent header")
	boolFlag(fs, &d.Gzip, "gzip", "compress requests")
	return fs
}

// apply puts one layer of settings (variables, flags or the keys of a --check) on top of what d holds.
// fs holds d's flags, and has not been used for another layer.
func (d *draft) apply(fs *pflag.FlagSet, layer []setting) error {
	// Turning a mode off drops its inherited options. Those of this layer stay, for validate to refuse.
	if turnsOff(layer, "tls") {
		d.TLS = TLS{}
	}
	if turnsOff(layer, "spiffe") {
		d.SPIFFEID = ""
	}
	if err := apply(fs, layer); err != nil {
		return err
	}
	split := fs.Changed("connect-timeout") || fs.Changed("rpc-timeout")
	switch {
	case split && fs.Changed("timeout"):
		return errors.New("--connect-timeout and --rpc-timeout set --timeout, which is given too; use it or them")
	case split:
		d.Timeout = d.connectBudget() + d.rpcBudget()
	case fs.Changed("timeout"):
		d.connectTimeout, d.rpcTimeout = 0, 0
	}
	return nil
}

func (d *draft) connectBudget() time.Duration { return cmp.Or(d.connectTimeout, time.Second) }
func (d *draft) rpcBudget() time.Duration     { return cmp.Or(d.rpcTimeout, time.Second) }

func turnsOff(layer []setting, name string) bool {
	off := false
	for _, s := range layer {
		if s.name == name {
			on, _ := parseBool(s.value) // apply reports a bad value
			off = !on
		}
	}
	return off
}

// validate refuses flags that contradict each other, by grpc_health_probe's rules.
func (t Target) validate() error {
	const oneMode = "each secure the connection their own way; keep one"
	switch tls := t.TLS; {
	case tls.Enabled && t.SPIFFE:
		return errors.New("--tls and --spiffe " + oneMode)
	case tls.Enabled && t.ALTS:
		return errors.New("--tls and --alts " + oneMode)
	case t.SPIFFE && t.ALTS:
		return errors.New("--spiffe and --alts " + oneMode)
	case t.SPIFFEID != "" && !t.SPIFFE:
		return needs("spiffe-id", t.SPIFFEID, "spiffe")
	case tls.ClientCert != "" && tls.ClientKey == "":
		return needs("tls-client-cert", tls.ClientCert, "tls-client-key")
	case tls.ClientKey != "" && tls.ClientCert == "":
		return needs("tls-client-key", tls.ClientKey, "tls-client-cert")
	case !tls.Enabled && tls.NoVerify:
		return errors.New("--tls-no-verify needs --tls; add it")
	case !tls.Enabled && tls.CACert != "":
		return needs("tls-ca-cert", tls.CACert, "tls")
	case !tls.Enabled && tls.ClientCert != "":
		return needs("tls-client-cert", tls.ClientCert, "tls")
	case !tls.Enabled && tls.ServerName != "":
		return needs("tls-server-name", tls.ServerName, "tls")
	case tls.NoVerify && tls.CACert != "":
		return fmt.Errorf("--tls-no-verify would ignore --tls-ca-cert %q; keep one", tls.CACert)
	case tls.NoVerify && tls.ServerName != "":
		return fmt.Errorf("--tls-no-verify would ignore --tls-server-name %q; keep one, or send the name with --authority", tls.ServerName)
	}
	return nil
}

func needs(flag, value, other string) error {
	return fmt.Errorf("--%s %q needs --%s; add it", flag, value, other)
}

// Args returns the flags that describe t, each as one word, without those at their default.
func (t Target) Args() []string {
	var args []string
	for _, s := range t.settings() {
		args = append(args, s.arg())
	}
	return args
}

// settings returns the address, and whatever else differs from DefaultTarget.
func (t Target) settings() []setting {
	d := draft{Target: t}
	if t.Service != "" {
		d.services = []string{t.Service}
	}
	defaults := (&draft{Target: DefaultTarget()}).flags()

	var settings []setting
	d.flags().VisitAll(func(f *pflag.Flag) {
		if values, ok := f.Value.(repeatable); ok {
			for _, value := range values.each() {
				settings = append(settings, setting{name: f.Name, value: value})
			}
		} else if value := f.Value.String(); f.Name == "addr" || value != defaults.Lookup(f.Name).DefValue {
			settings = append(settings, setting{name: f.Name, value: value, bare: isBool(f)})
		}
	})
	return settings
}
