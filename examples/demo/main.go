// Demo starts the example app and a bridge, breaks the app in several ways, and shows what the bridge answers.
// Its argument is the folder that holds both programs.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: demo FOLDER; or run make demo")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal("demo: ", err)
	}
}

func run(bin string) error {
	ports, err := freeAddrs(3)
	if err != nil {
		return err
	}
	grpcAddr, control, web := ports[0], ports[1], ports[2]
	app := program{path: filepath.Join(bin, "app"), args: []string{"-addr", grpcAddr, "-control", control}}
	bridge := program{path: filepath.Join(bin, "healthbridge"), args: []string{"--addr", grpcAddr, "--listen", web, "--watch"}}
	defer app.kill()
	defer bridge.kill()
	set := func(mode string) func() error { return exec.Command(app.path, "-control", control, "set", mode).Run }

	fmt.Printf("$ healthbridge %s\n\n", strings.Join(bridge.args, " "))
	fmt.Printf("%-20s %-9s %-7s %-9s %s\n", "THE APP", "/healthz", "/livez", "AFTER", "BODY")
	for _, scene := range []struct {
		title string
		act   func() error
		code  int
	}{
		{"is serving", func() error { return errors.Join(app.start(), bridge.start()) }, http.StatusOK},
		{"says NOT_SERVING", set("not-serving"), http.StatusServiceUnavailable},
		{"hangs", set("hung"), http.StatusGatewayTimeout},
		{"is killed", func() error { app.kill(); return nil }, http.StatusBadGateway},
		{"is back", app.start, http.StatusOK},
	} {
		start := time.Now()
		if err := scene.act(); err != nil {
			return err
		}
		code, body := get(web, "/healthz")
		for ; code != scene.code; code, body = get(web, "/healthz") {
			if time.Since(start) > 20*time.Second {
				return fmt.Errorf("the app %s, but /healthz is %d: %s", scene.title, code, body)
			}
			time.Sleep(time.Millisecond)
		}
		took := time.Since(start).Round(time.Millisecond)
		live, _ := get(web, "/livez")
		fmt.Printf("%-20s %-9d %-7d %-9v %s\n", scene.title, code, live, took, body)
	}
	return nil
}

type program struct {
	path string
	args []string
	cmd  *exec.Cmd
}

func (p *program) start() error {
	p.cmd = exec.Command(p.path, p.args...)
	return p.cmd.Start()
}

func (p *program) kill() {
	if p.cmd != nil && p.cmd.Process != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait() // it reports the kill
	}
}

// get returns the status code and the body's first line, or 0 and the reason that there is neither.
func get(addr, path string) (code int, line string) {
	reply, err := (&http.Client{Timeout: time.Second}).Get("http://" + addr + path)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	line, _, _ = strings.Cut(string(body), "\n")
	return reply.StatusCode, line
}

func freeAddrs(n int) (addrs []string, _ error) {
	for range n {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held until all are chosen, so that they differ
		addrs = append(addrs, listener.Addr().String())
	}
	return addrs, nil
}
