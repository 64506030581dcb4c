package doctor

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// TryListening says whether a bridge could listen on addr. runningPID is the bridge that it would replace, which
// systemd gives a reload command. An address that is taken is then a fault unless that bridge alone is in the way.
// Without runningPID, what holds the address may be that bridge, and is let pass.
func TryListening(ctx context.Context, addr, runningPID string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err == nil {
		return listener.Close()
	}
	if errors.Is(err, syscall.EADDRINUSE) && (runningPID == "" || onlyHolder(runningPID, addr)) {
		return nil
	}
	return fmt.Errorf("%w; choose another address with --listen", err)
}

// onlyHolder says whether addr will be free once a process has ended.
func onlyHolder(pid, addr string) bool {
	wanted, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return false
	}
	var own []string
	descriptors, _ := filepath.Glob("/proc/" + pid + "/fd/*") // a bad pattern matches nothing
	for _, descriptor := range descriptors {
		link, _ := os.Readlink(descriptor) // it may have been closed since
		own = append(own, link)
	}
	held := false
	for _, socket := range listeningSockets() {
		if !overlap(socket.addr, wanted.AddrPort()) {
			continue
		}
		if !slices.Contains(own, "socket:["+socket.inode+"]") {
			return false
		}
		held = true
	}
	return held
}

func overlap(a, b netip.AddrPort) bool {
	everywhere := func(ip netip.Addr) bool { return !ip.IsValid() || ip.IsUnspecified() }
	one, other := a.Addr().Unmap().WithZone(""), b.Addr().Unmap().WithZone("")
	return a.Port() == b.Port() && (one == other || everywhere(one) || everywhere(other))
}

type listeningSocket struct {
	addr  netip.AddrPort
	inode string
}

// listeningSockets reads Linux's tables, which proc_net(5) describes.
func listeningSockets() (sockets []listeningSocket) {
	const localColumn, stateColumn, inodeColumn, listening = 1, 3, 9, "0A"
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(path) // a machine may lack IPv6
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > inodeColumn && fields[stateColumn] == listening {
				sockets = append(sockets, listeningSocket{parseKernelAddress(fields[localColumn]), fields[inodeColumn]})
			}
		}
	}
	return sockets
}

// parseKernelAddress reads hexadecimal, in which each four bytes of the address are a number in the machine's order.
func parseKernelAddress(text string) netip.AddrPort {
	host, port, _ := strings.Cut(text, ":")
	words, _ := hex.DecodeString(host)
	var bytes []byte
	for word := range slices.Chunk(words, 4) {
		bytes = binary.NativeEndian.AppendUint32(bytes, binary.BigEndian.Uint32(word))
	}
	ip, _ := netip.AddrFromSlice(bytes)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(ip, uint16(number))
}
