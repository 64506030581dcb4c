package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthbridge/healthbridge/internal/version"
	"github.com/healthbridge/healthbridge/kube/internal/injector/plan"
	"github.com/healthbridge/healthbridge/kube/internal/injector/progress"
	"github.com/healthbridge/healthbridge/kube/internal/plugin/cluster"
	"github.com/healthbridge/healthbridge/kube/internal/plugin/output"
	"github.com/healthbridge/healthbridge/kube/internal/plugin/planning"
)

const planHelp = `Measure running pods, and write a plan file with cures for their exec probes. No pod is restarted.

By default, plan takes the workloads whose exec probes time out. To take others, name them, select them with -l, or
pass --all.

One running pod of each workload gets an ephemeral container, which asks the app for its health ten times and ends.
Kubernetes lists that container in the pod until the pod is deleted. So when you run plan in a terminal, it asks for
your confirmation once, before it adds any container.

A cure is a change that keeps a probe from timing out. Each probe gets the first of these cures that applies:

  grpc               kubelet's own grpc probe, if the app answers at the pod's IP
  sidecar            a probe that asks the healthbridge sidecar
  longer-deadlines   more time for an exec probe that times out and cannot be converted; this cure is not measured

A converted probe gives the app at least twice as long as the slowest reply that plan measured.

If the app itself is unhealthy, no change to the probe would help, so the probe gets no cure.

The evidence goes to stderr, and the plan file goes to stdout. Apply the file with "healthbridge-inject --plan". If you
ran this command with flags that configure the sidecar, such as --image and --port, pass the same flags to the injector.

The exit code is 0 if the plan is complete, 1 if some workloads could not be measured, and 2 if there is no plan.`

const planExamples = `  # Cure every workload whose exec probes time out
  kubectl healthbridge plan -A --image registry.example/healthbridge:v1.2.3 > plan.yaml
  healthbridge-inject --image registry.example/healthbridge:v1.2.3 --plan plan.yaml -w k8s/

  # Plan two workloads, whether or not their probes time out
  kubectl healthbridge plan deploy/cart sts/db --image registry.example/healthbridge:v1.2.3 > plan.yaml`

// planCommand holds the flags of plan.
type planCommand struct {
	*plugin
	request         planning.Request
	sidecarFlags    *pflag.FlagSet
	selector        string
	everywhere, yes bool
}

func (p *plugin) planCommand() *cobra.Command {
	c := &planCommand{plugin: p, sidecarFlags: pflag.NewFlagSet("sidecar", pflag.ContinueOnError)}
	c.request = planning.Request{Options: plan.DefaultOptions(version.String()), Confirm: c.confirmPods}
	cmd := &cobra.Command{
		Use:               "plan [TYPE/NAME ...] --image IMAGE",
		Short:             "Measure running pods, and write a plan file with cures for their exec probes",
		Long:              planHelp,
		Example:           planExamples,
		ValidArgsFunction: p.completeObject,
		RunE:              c.run,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&c.everywhere, "all-namespaces", "A", false, "take workloads from every namespace")
	flags.StringVarP(&c.selector, "selector", "l", "", "take the workloads that match this label `SELECTOR`, or have a pod that does")
	flags.BoolVar(&c.request.All, "all", false, "take every workload that has a probe to convert, even if no probe times out")
	flags.IntVar(&c.request.Parallel, "parallel", 20, "how many workloads to measure at a time")
	flags.DurationVar(&c.request.Timeout, "timeout", 5*time.Minute, "how long to wait for each ephemeral container")
	flags.BoolVarP(&c.yes, "yes", "y", false, "add the ephemeral containers without asking")
	c.request.Options.AddFlags(c.sidecarFlags)
	c.sidecarFlags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "prefer-native" { // plan measures what that flag assumes
			flags.AddFlag(flag)
		}
	})
	flags.Lookup("image").Usage = "the sidecar's `IMAGE`, which the ephemeral containers run too; required, unless this program was built with a default image"
	return cmd
}

func (c *planCommand) run(cmd *cobra.Command, args []string) error {
	if err := c.validate(args); err != nil {
		return err
	}
	client, namespace, err := c.connect()
	if err != nil {
		return err
	}
	if !c.everywhere {
		c.request.Namespace = namespace
	}
	if c.request.Named, err = namedObjects(client, args); err != nil {
		return err
	}
	c.request.Progress = progress.New(c.stderr)
	report, err := c.request.Run(cmd.Context(), client)
	if err != nil {
		return err
	}

	_ = output.WriteText(c.stderr, report) // the plan is worth having without its table
	if err := report.File(c.givenSidecarFlags()).Write(c.stdout); err != nil {
		return fmt.Errorf("writing the plan file: %w", err)
	}
	if !report.IsComplete() {
		c.code = exitIncomplete
	}
	return nil
}

func (c *planCommand) validate(args []string) (err error) {
	if c.request.Selector, err = labels.Parse(c.selector); err != nil {
		return fmt.Errorf("--selector: %w; write one such as app=cart", err)
	}
	switch {
	case c.json:
		return errors.New("plan always prints a YAML plan file; leave out -o")
	case len(args) > 0 && (c.everywhere || c.request.All || c.selector != ""):
		return errors.New("either name workloads, or choose them with -A, -l and --all")
	case c.request.Parallel < 1:
		return errors.New("--parallel must be 1 or more")
	case c.request.Timeout <= 0:
		return errors.New("--timeout must be more than 0, such as 5m")
	}
	if err := c.request.Options.RequireImage(); err != nil {
		return err
	}
	return c.request.Options.ValidateGiven()
}

// namedObjects reads "TYPE/NAME ...", "TYPE NAME ..." or one pod's name, as kubectl does.
func namedObjects(client *cluster.Client, args []string) ([]planning.Name, error) {
	var sharedType []string
	if len(args) > 1 && !strings.Contains(args[0], "/") {
		sharedType, args = args[:1], args[1:]
	}
	var names []planning.Name
	for _, arg := range args {
		resource, name, err := object(client, slices.Concat(sharedType, []string{arg}))
		if err != nil {
			return nil, err
		}
		names = append(names, planning.Name{Resource: resource, Name: name})
	}
	return names, nil
}

func (c *planCommand) givenSidecarFlags() (given []string) {
	c.sidecarFlags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			given = append(given, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return given
}

func (c *planCommand) confirmPods(pods []string) bool {
	return c.yes || c.confirm(fmt.Sprintf("%s (%s)", output.Count(len(pods), "pod"), output.FirstFew(pods)))
}
