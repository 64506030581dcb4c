// Command istio-parts runs the two parts of Istio that a probe meets, without a cluster.
//
//	istio-parts inject CONFIG VALUES   injects the manifests on stdin, with those two keys of the injector's ConfigMap
//	istio-parts agent PORT PROBERS     answers rewritten probes as a pod's agent does, for a pod at 127.0.0.1
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"istio.io/istio/pilot/cmd/pilot-agent/status"
	"istio.io/istio/pkg/config/mesh"
	"istio.io/istio/pkg/kube/inject"
)

func main() {
	err := errors.New("usage: istio-parts inject CONFIG VALUES, or istio-parts agent PORT PROBERS")
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "inject":
		err = injectStdin(args[1], args[2])
	case len(args) == 3 && args[0] == "agent":
		err = serveProbes(args[1], args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func injectStdin(configText, valuesText string) error {
	config, err := inject.UnmarshalConfig([]byte(configText))
	if err != nil {
		return err
	}
	values, err := inject.NewValuesConfig(valuesText)
	if err != nil {
		return err
	}
	warn := func(text string) { fmt.Fprintln(os.Stderr, text) }
	return inject.IntoResourceFile(nil, config.Templates, values, "", mesh.DefaultMeshConfig(), os.Stdin, os.Stdout, warn)
}

func serveProbes(portText, probers string) error {
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return err
	}
	server, err := status.NewServer(status.Options{PodIP: "127.0.0.1", StatusPort: uint16(port), KubeAppProbers: probers, NoEnvoy: true})
	if err != nil {
		return err
	}
	server.Run(context.Background())
	return errors.New("the agent could not listen")
}
