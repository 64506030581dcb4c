package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/healthbridge/healthbridge/kube/internal/plugin/cluster"
	"github.com/healthbridge/healthbridge/kube/internal/plugin/output"
	"github.com/healthbridge/healthbridge/kube/internal/plugin/why"
)

const whyHelp = `Explain why a pod was restarted, or is not Ready.

Name a pod, or a workload such as deploy/cart. For a workload, it lists the pods that have restarted or are not Ready, and
explains the one with the latest trouble. A pod need not have a sidecar.

It prints one timeline of kubelet's events, the containers' states and the sidecar's log, then the cause, and last what to
do next. kubelet limits how many events it sends, so some may be missing. The command must then infer the cause, and it
marks an inferred cause with the word "probably".

why changes nothing.

Exit codes:
  0  It wrote the report, whatever it found.
  2  It could not read the pod or the workload.`

func (p *plugin) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "why POD | TYPE/NAME",
		Short:             "Explain a restart, or an unready pod",
		Long:              whyHelp,
		ValidArgsFunction: p.completeObject,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a pod or a workload, as in `why POD` or `why deploy/NAME`")
			}
			client, namespace, err := p.connect()
			if err != nil {
				return err
			}
			resource, name, err := object(client, args)
			if err != nil {
				return err
			}
			var report output.Report
			if resource == cluster.Pods {
				report, err = why.Explain(cmd.Context(), client, namespace, name)
			} else {
				report, err = why.ExplainWorkload(cmd.Context(), client, resource, namespace, name)
			}
			if err != nil {
				return err
			}
			return p.print(report)
		},
	}
}
