package main

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// coarsenTimers lets the kernel end a sleep up to two milliseconds late.
//
// Around each poll, Go's monitor thread wakes every 20 µs for some milliseconds, which would be a fifth of the CPU that a
// quiet bridge uses. No answer waits on so short a timer.
func coarsenTimers() {
	// It fails in a build with cgo, which then only uses a little more CPU.
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(2*time.Millisecond), 0)
}
