package process

import (
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// When a program's only thread blocks in a system call, Go hands its work to
// another, and then checks for more such calls every 20 µs. That makes a dozen
// context switches at each step of a task. So with one thread, send and receive
// make raw calls, which Go takes for computation, and which never block for long.
const (
	rawWait    = 10 * time.Millisecond // Go's own time slice
	atomicSize = 4096                  // PIPE_BUF: so many bytes fit in a pipe that is writable
)

// send writes a request.
func send(pipe *os.File, request []byte) {
	if runtime.GOMAXPROCS(0) == 1 && len(request) <= atomicSize {
		control(pipe, func(fd uintptr) {
			if rawPoll(fd, unix.POLLOUT, 0) {
				n, _, errno := unix.RawSyscall(unix.SYS_WRITE, fd, uintptr(unsafe.Pointer(&request[0])), uintptr(len(request)))
				if errno == 0 {
					request = request[n:]
				}
			}
		})
	}
	if len(request) > 0 {
		_, _ = pipe.Write(request)
	}
}

// receive reads from the pipe.
func receive(pipe *os.File, dst []byte) (int, error) {
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.Gosched() // other copies of the task send their requests, and the agent may learn
		control(pipe, func(fd uintptr) { rawPoll(fd, unix.POLLIN, rawWait) })
	}
	return pipe.Read(dst)
}

// rawPoll reports whether the event comes within the limit, and before any signal.
func rawPoll(fd uintptr, event int16, limit time.Duration) bool {
	request, timeout := unix.PollFd{Fd: int32(fd), Events: event}, unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&request)), 1, uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
	return request.Revents&event != 0
}
