//go:build unix

package process

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const defaultPython = "python3"

func shell(command string) *exec.Cmd { return exec.Command("/bin/sh", "-c", command) }

// blockingPipe is os.Pipe without Go's poller, whose wake-ups would add about
// 15 µs to each step.
func blockingPipe() (r, w *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe"), nil
}

// readable reports whether a read of the pipe would return at once.
func readable(pipe *os.File) (ready bool) {
	control(pipe, func(fd uintptr) {
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		ready = n > 0
	})
	return ready
}

// control calls use with the pipe's descriptor, unless the pipe is closed.
func control(pipe *os.File, use func(fd uintptr)) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(use)
	}
}

// A group is a process group apart from Caliber's, so Ctrl-C reaches the task
// only as the request to stop. Its leader is a watchdog: a shell that waits on a
// pipe which closes if Caliber dies in any way, and then ends the group.
type group struct {
	watchdog  *exec.Cmd
	keepalive *os.File
}

const watchdogScript = `trap '' HUP INT TERM; read -r _; sleep %.0f; kill -TERM 0; sleep %.0f; kill -KILL 0`

func startInGroup(cmd *exec.Cmd, grace time.Duration) (*group, error) {
	theirs, keepalive, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirs)
	g := &group{shell(fmt.Sprintf(watchdogScript, math.Ceil(grace.Seconds()), killDelay.Seconds())), keepalive}
	g.watchdog.Stdin = theirs
	g.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := g.watchdog.Start(); err != nil {
		closeAll(keepalive)
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.watchdog.Process.Pid}
	if err := cmd.Start(); err != nil {
		g.kill()
		return nil, err
	}
	return g, nil
}

// The group's number cannot pass to a stranger until the watchdog is waited for.
func (g *group) signal(s syscall.Signal) { _ = syscall.Kill(-g.watchdog.Process.Pid, s) }

func (g *group) terminate() { g.signal(syscall.SIGTERM) }

func (g *group) kill() {
	g.signal(syscall.SIGKILL)
	_ = g.watchdog.Wait() // it reports being killed
	closeAll(g.keepalive)
}
