// Kubectl-healthbridge is a kubectl plugin that finds the workloads whose probes fail, measures cures on running
// pods, and explains a restart. Run `kubectl healthbridge --help`.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the ways to log in that kubectl has
	"k8s.io/klog/v2"

	"github.com/healthbridge/healthbridge/internal/printable"
	"github.com/healthbridge/healthbridge/internal/version"
	"github.com/healthbridge/healthbridge/kube/internal/plugin/output"
)

const (
	exitOK         = 0
	exitWouldFail  = 1 // of try, and of audit --strict
	exitIncomplete = 1 // of plan
	exitUnknown    = 2 // there is no report, or it has no answer
)

// process is what a command gets from its surroundings.
type process struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

// plugin is what the commands share.
type plugin struct {
	process
	kube *genericclioptions.ConfigFlags
	json bool
	code int
}

func main() {
	klog.SetLogger(logr.Discard()) // client-go logs errors that it also returns
	args := os.Args[1:]
	// kubectl completes a plugin's arguments by running a program of this name.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second one ends the process
	os.Exit(run(ctx, args, process{os.Stdin, os.Stdout, os.Stderr}))
}

func run(ctx context.Context, args []string, process process) int {
	p := &plugin{process: process, kube: genericclioptions.NewConfigFlags(true)}
	root := p.rootCommand()
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(p.stderr, "kubectl healthbridge:", printable.Escape(err.Error()))
		return exitUnknown
	}
	return p.code
}

func (p *plugin) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-healthbridge",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl healthbridge"},
		Short:       "Find the workloads whose probes fail, test a fix on their running pods, and explain a restart.",
		Version:     version.String(),

		SilenceErrors: true, SilenceUsage: true, DisableSuggestions: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true}, // kubectl's own covers its plugins
	}
	root.SetIn(p.stdin)
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	root.SetVersionTemplate("kubectl-healthbridge {{.Version}}\n")
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fmt.Errorf("%w; --help lists the flags", err) })

	flags := root.PersistentFlags()
	p.kube.AddFlags(flags)
	flags.FuncP("output", "o", "the `FORMAT` of the report of audit, try and why: table or json (default table)", func(format string) error {
		if p.json = format == "json"; !p.json && format != "table" {
			return errors.New("use table or json")
		}
		return nil
	})
	p.completeFlags(root)
	root.AddCommand(p.auditCommand(), p.planCommand(), p.tryCommand(), p.whyCommand())
	return root
}

func (p *plugin) print(report output.Report) error {
	write := output.WriteText
	if p.json {
		write = output.WriteJSON
	}
	if err := write(p.stdout, report); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}
