package model

import (
	"errors"
	"fmt"

	"github.com/healthbridge/healthbridge/internal/config"
	"github.com/healthbridge/healthbridge/internal/injector/execprobe"
	"github.com/healthbridge/healthbridge/internal/injector/podspec"
)

// readExec fills in an exec probe, whatever it runs.
func (r reader) readExec(p *Probe) {
	command, err := execprobe.Read(p.Exec.Command, p.Container.Variables())
	p.Kind, p.Program, p.Unread = GRPCExec, command.Program, err
	if errors.Is(err, execprobe.ErrOther) {
		p.Kind = OtherExec
	}
	if err != nil {
		return
	}
	for _, name := range command.Emptied {
		p.Cautions = append(p.Cautions, fmt.Sprintf("%q is taken as empty, as kubelet does in an exec probe for a variable with valueFrom", "$("+name+")"))
	}
	p.Unread = r.addCall(p, command.Args)
}

// addCall reads the arguments of one run of grpc_health_probe.
func (r reader) addCall(p *Probe, args []podspec.Text) error {
	line, err := readCommandLine(args)
	if err != nil {
		return err
	}
	parsed, err := config.ParseProbe(line.words)
	switch {
	case errors.Is(err, config.ErrHelp), errors.Is(err, config.ErrVersion):
		return errors.New("it only prints help or a version, and checks nothing; remove that flag")
	case err != nil:
		return fmt.Errorf("its arguments are refused: %w", err)
	}
	if n := len(parsed.Ignored); n > 0 {
		p.Cautions = append(p.Cautions, fmt.Sprintf("the last %d of its words are dropped: grpc_health_probe stops reading at the first that is not a flag", n))
	}

	waits := Waits{Connect: parsed.ConnectTimeout, RPC: parsed.RPCTimeout, RPCWritten: line.has("rpc-timeout"), Total: parsed.Timeout, Limit: p.Timeout()}
	parsed.Interval, parsed.Timeout = 0, 0
	target, err := line.target(parsed.Target, &r.pod.Spec)
	if err == nil {
		p.Calls = append(p.Calls, Call{target, waits})
	}
	return err
}
