package main

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"net"
	"strings"
	"time"
)

// The control protocol is a line with a mode, answered by a line with "ok" or an error.

const controlTimeout = 20 * time.Second // long enough for an app that -busy is starving

func serveControl(listener net.Listener, health *delayedHealth, stop func()) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_ = conn.SetDeadline(time.Now().Add(controlTimeout))
		line, _ := bufio.NewReader(conn).ReadString('\n')
		m, reply := mode(strings.TrimSpace(line)), "ok"
		if m == stopped {
			time.AfterFunc(time.Second, stop) // the client may run in this container, which ends with the app
		} else if m == crashed {
			time.AfterFunc(time.Second, func() { log.Fatal("crashing, as asked") })
		} else if err := health.set(m); err != nil {
			reply = err.Error()
		} else {
			log.Printf("now %s", m)
		}
		fmt.Fprintln(conn, reply)
		_ = conn.Close()
	}
}

func setMode(control string, m mode) error {
	conn, err := net.Dial(splitAddr(control))
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(controlTimeout))
	fmt.Fprintln(conn, m)
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if err == nil && reply != "ok\n" {
		err = errors.New(strings.TrimSpace(reply))
	}
	return err
}
