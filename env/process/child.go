package process

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxLine      = 64 << 20               // bytes; a film is the longest
	killDelay    = time.Second            // between asking the processes to terminate and killing them
	tick         = 100 * time.Millisecond // of the clock that times answers
	pollInterval = time.Millisecond       // a poll at every step would slow the fastest tasks by a tenth
)

// endOfOutput is the line that we add to a stopped child's stdout. The end of
// the file would never come if a daemon of the child's still held the pipe.
const endOfOutput = "\x00end of output"

var (
	errTimeout = errors.New("no answer")
	errSurplus = errors.New("the task gave more answers than it got requests, so they no longer match; print each answer once")
)

// children counts those that have not been stopped.
var children atomic.Int32

// A child is a peer that is a running command, together with all that it starts.
type child struct {
	cmd                   *exec.Cmd
	group                 *group
	stdin, stdout, stderr *os.File // our ends
	childOut              *os.File // for writing endOfOutput
	output                *transcript
	grace                 time.Duration

	reader *bufio.Reader
	lines  *bufio.Scanner // of reader
	rest   []byte         // what lines holds beyond its last line
	polled time.Time      // when stdout was last asked for more
	begun  bool           // a request has been sent
	ended  bool           // no line is left

	exited       chan struct{} // closed when the command has ended
	stderrClosed chan struct{} // closed when every process that shares its stderr has ended
	stopping     sync.Once

	// ticksLeft is positive while an answer is awaited. Counting ticks keeps
	// the time for which Caliber was suspended from being held against the task.
	ticksLeft atomic.Int64
	timedOut  atomic.Bool
}

// A receiver is the reader of a child's answers.
type receiver struct{ pipe *os.File }

func (r receiver) Read(dst []byte) (int, error) { return receive(r.pipe, dst) }

// start runs cmd, which will have grace to end by itself once told to stop.
func start(cmd *exec.Cmd, grace time.Duration, log io.Writer) (*child, error) {
	childIn, stdin, errIn := blockingPipe()
	stdout, childOut, errOut := blockingPipe()
	stderr, childErr, errErr := os.Pipe()
	defer closeAll(childIn, childErr)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, childErr
	c := &child{
		cmd: cmd, stdin: stdin, stdout: stdout, stderr: stderr, childOut: childOut,
		reader: bufio.NewReader(receiver{stdout}), output: &transcript{log: log}, grace: grace,
		exited: make(chan struct{}), stderrClosed: make(chan struct{}),
	}
	c.lines = bufio.NewScanner(c.reader)
	c.lines.Buffer(nil, maxLine)
	c.lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n, line, err := bufio.ScanLines(data, atEOF)
		c.rest = data[n:]
		return n, line, err
	})
	err := cmp.Or(errIn, errOut, errErr)
	if err == nil {
		c.group, err = startInGroup(cmd, grace)
	}
	if err != nil {
		closeAll(stdin, stdout, stderr, childOut)
		return nil, fmt.Errorf("the task cannot be started: %w", err)
	}
	children.Add(1)
	go func() {
		_, _ = io.Copy(c.output, stderr)
		close(c.stderrClosed)
	}()
	go func() {
		_ = cmd.Wait() // the status stays in cmd.ProcessState
		close(c.exited)
	}()
	go c.watch()
	return c, nil
}

// watch ends a wait for an answer that is overdue or can no longer come.
func (c *child) watch() {
	defer c.stop()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-c.exited:
			return
		case <-ticker.C:
			if c.ticksLeft.Add(-1) == 0 {
				c.timedOut.Store(true)
				return
			}
		}
	}
}

// exchange sends a line and returns the next that begins with a brace, which is
// valid until the next call. Other lines are the task's own output.
func (c *child) exchange(request []byte, timeout time.Duration) ([]byte, error) {
	if c.begun && !c.ended && c.hasUnreadAnswer() {
		return nil, errSurplus
	}
	c.begun = true
	c.ticksLeft.Store(int64((timeout+tick-1)/tick) + 1)
	defer c.ticksLeft.Store(0)
	send(c.stdin, request) // if the child is gone, what it wrote first says why
	// A blocked read can keep its processor for milliseconds, so other copies of the
	// task send their requests first.
	if children.Load() > 1 {
		runtime.Gosched()
	}
	for c.scan() && !c.timedOut.Load() {
		line := bytes.TrimPrefix(c.lines.Bytes(), []byte("\ufeff"))
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
			return line, nil
		}
		fmt.Fprintf(c.output, "%s\n", line)
	}
	late := c.timedOut.Load()
	c.stop()
	switch {
	case late:
		return nil, errTimeout
	case errors.Is(c.lines.Err(), bufio.ErrTooLong):
		return nil, fmt.Errorf("the task wrote a line of over %d MiB", maxLine>>20)
	}
	return nil, fmt.Errorf("the task ended without answering (%v)", c.cmd.ProcessState)
}

func (c *child) scan() bool {
	c.ended = c.ended || !c.lines.Scan() || string(c.lines.Bytes()) == endOfOutput
	return !c.ended
}

// hasUnreadAnswer reports, without blocking, whether a whole answer is yet unread.
func (c *child) hasUnreadAnswer() bool {
	if time.Since(c.polled) > pollInterval {
		c.polled = time.Now()
		if readable(c.stdout) {
			_, _ = c.reader.Peek(c.reader.Buffered() + 1) // the next read meets any error again
		}
	}
	arrived, _ := c.reader.Peek(c.reader.Buffered())
	for line := range bytes.Lines(slices.Concat(c.rest, arrived)) {
		if bytes.HasSuffix(line, []byte("\n")) && isObservation(line) {
			return true
		}
	}
	return false
}

// isObservation reports whether a line answers open, reset or step.
func isObservation(line []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) && bytes.Contains(line, []byte(`"observation`))
}

// surplus finds an answer that always came too late for hasUnreadAnswer, as it
// can if the task is slower than the agent.
func (c *child) surplus() error {
	for c.scan() {
		if isObservation(c.lines.Bytes()) {
			return errSurplus
		}
	}
	return nil
}

func (c *child) lastOutput() string { return c.output.last() }

// stop asks the child to end, then insists, and returns when nothing is left.
func (c *child) stop() {
	c.stopping.Do(func() {
		children.Add(-1)
		go func() { // a child that does not read could block the write
			_, _ = io.WriteString(c.stdin, stopRequest)
			closeAll(c.stdin)
		}()
		await(c.exited, c.grace)
		c.group.terminate()
		await(c.stderrClosed, killDelay)
		c.group.kill()
		_ = c.cmd.Process.Kill() // in case it left the group
		<-c.exited
		await(c.stderrClosed, tick)
		go func() { // the pipe may be full
			_, _ = io.WriteString(c.childOut, "\n"+endOfOutput+"\n")
			closeAll(c.childOut)
		}()
		// A reader first gets to finish what is in the pipe.
		time.AfterFunc(killDelay, func() { closeAll(c.stdin, c.stdout, c.stderr) })
	})
}

func await(event <-chan struct{}, limit time.Duration) {
	select {
	case <-event:
	case <-time.After(limit):
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // a pipe has nothing to flush
	}
}
