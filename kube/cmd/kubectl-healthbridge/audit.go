package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthbridge/healthbridge/internal/version"
	"github.com/healthbridge/healthbridge/kube/internal/injector/plan"
	"github.com/healthbridge/healthbridge/kube/internal/injector/progress"
	"github.com/healthbridge/healthbridge/kube/internal/plugin/audit"
	"github.com/healthbridge/healthbridge/kube/internal/plugin/cluster"
)

const auditHelp = `Show which workloads have probes that fail, and what is wrong with each.

There is one row for each workload, the worst first. TIMED-OUT counts the probes that timed out in the workload's current
pods, and FAILED counts the probes that failed in another way. Neither counts failures during a pod's start-up. RESTARTS
counts the restarts that a probe caused. In a cell such as "0 (was 12)", the number after "was" is the count for the
workload's earlier pods. The counts come from kubelet's events, which a cluster keeps for an hour by default.

audit does not test any fix. For exec probes that time out, run "kubectl healthbridge plan". For anything else, run
"kubectl healthbridge why".

The flags that configure a conversion, such as --image and --port, are those of healthbridge-inject. Here they affect
only what audit predicts that a conversion would do.

audit changes nothing.

Exit codes:
  0  It wrote the report.
  1  With --strict: a running pod has a gRPC exec probe, runs grpc_health_probe in a hook or a command, or has a probe
     whose script might run grpc_health_probe.
  2  It could read neither the workloads nor the pods. Or --strict was given, and it could not read the pods.`

func (p *plugin) auditCommand() *cobra.Command {
	scope := audit.Scope{Options: plan.DefaultOptions(version.String())}
	var everywhere, strict bool
	var selector string
	cmd := &cobra.Command{
		Use:               "audit",
		Short:             "Show which workloads have probes that fail",
		Long:              auditHelp,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				return fmt.Errorf("audit takes no %q; choose workloads with -n, -A and -l, or give files to `healthbridge-inject audit`", args[0])
			}
			if scope.Selector, err = labels.Parse(selector); err != nil {
				return fmt.Errorf("--selector: %w; write one such as app=cart", err)
			}
			if err := scope.Options.ValidateGiven(); err != nil {
				return err
			}
			client, namespace, err := p.connect()
			if err != nil {
				return err
			}
			if !everywhere {
				scope.Namespace = namespace
			}
			scope.Progress = progress.New(p.stderr)
			report, err := scope.Run(cmd.Context(), client)
			if err != nil {
				return err
			}
			switch {
			case strict && report.NeedBinary > 0:
				p.code = exitWouldFail
			case strict && report.Missing.Has(cluster.Pods):
				p.code = exitUnknown
			}
			return p.print(report)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&everywhere, "all-namespaces", "A", false, "read every namespace")
	flags.StringVarP(&selector, "selector", "l", "", "show only the workloads that match this label `SELECTOR`, or have a pod that does")
	flags.BoolVar(&strict, "strict", false, "exit 1 while any running pod may still need grpc_health_probe")
	scope.Options.AddFlags(flags)
	flags.Lookup("image").Usage = "the sidecar's `IMAGE`, which is optional here, and only affects the predicted conversion"
	return cmd
}
