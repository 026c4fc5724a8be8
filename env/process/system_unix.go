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
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed pipe is not ready
			n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			ready = n > 0
		})
	}
	return ready
}

// A group is a process group apart from Caliber's, so Ctrl-C reaches the task
// only as the request to stop. Its leader is a guard: a shell that waits on a
// pipe which closes if Caliber dies in any way, and then ends the group.
type group struct {
	guard    *exec.Cmd
	lifeline *os.File
}

const guardScript = `trap '' HUP INT TERM; read -r _; sleep %.0f; kill -TERM 0; sleep %.0f; kill -KILL 0`

func startInGroup(cmd *exec.Cmd, grace time.Duration) (*group, error) {
	theirs, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirs)
	g := &group{shell(fmt.Sprintf(guardScript, math.Ceil(grace.Seconds()), lastChance.Seconds())), lifeline}
	g.guard.Stdin = theirs
	g.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := g.guard.Start(); err != nil {
		closeAll(lifeline)
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		g.kill()
		return nil, err
	}
	return g, nil
}

// The group's number cannot pass to a stranger until the guard is waited for.
func (g *group) signal(s syscall.Signal) { _ = syscall.Kill(-g.guard.Process.Pid, s) }

func (g *group) terminate() { g.signal(syscall.SIGTERM) }

func (g *group) kill() {
	g.signal(syscall.SIGKILL)
	_ = g.guard.Wait() // it reports being killed
	closeAll(g.lifeline)
}
