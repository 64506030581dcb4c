package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/healthbridge/healthbridge/internal/version"
	"github.com/healthbridge/healthbridge/kube/internal/injector/plan"
	"github.com/healthbridge/healthbridge/kube/internal/plugin/try"
)

const tryHelp = `Show whether converting a workload or a pod would work. No pod is restarted.

try first sends the pod through admission as a server-side dry run, which stores nothing. If healthbridge's webhook
converts that pod, try tests the webhook's conversion. Otherwise it tests what healthbridge-inject would write with the
flags that you give here.

One running pod then gets an ephemeral container. For each converted probe, that container checks the app three times,
and then it exits. Kubernetes lists the container in the pod until the pod is deleted. So when you run try in a
terminal, it asks for your confirmation first.

The exit code is 0 if the conversion would work, 1 if it would not, and 2 if try could not find out.`

func (p *plugin) tryCommand() *cobra.Command {
	request, yes := try.Request{Options: plan.DefaultOptions(version.String())}, false
	request.Confirm = func(pod string) bool { return yes || p.confirm("the pod "+pod) }
	cmd := &cobra.Command{
		Use:               "try (TYPE/NAME | POD) --image IMAGE",
		Short:             "Show whether a conversion would work, on a running pod",
		Long:              tryHelp,
		Example:           "  kubectl healthbridge try deploy/cart --image registry.example/healthbridge:v1.2.3",
		ValidArgsFunction: p.completeObject,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a workload or a pod, as in `try deploy/NAME --image IMAGE`")
			}
			if err := request.Options.ValidateGiven(); err != nil {
				return err
			}
			client, namespace, err := p.connect()
			if err != nil {
				return err
			}
			request.Namespace = namespace
			if request.Resource, request.Name, err = object(client, args); err != nil {
				return err
			}
			report, err := request.Run(cmd.Context(), client)
			if err != nil {
				return err
			}
			p.code = map[try.Verdict]int{try.WouldWork: exitOK, try.WouldFail: exitWouldFail, try.Unsure: exitUnknown}[report.Verdict]
			return p.print(report)
		},
	}
	flags := cmd.Flags()
	request.Options.AddFlags(flags)
	flags.DurationVar(&request.Timeout, "timeout", 2*time.Minute, "how long to wait for the ephemeral container")
	flags.BoolVarP(&yes, "yes", "y", false, "add the ephemeral container without asking")
	return cmd
}
