// Package link is the connection to the Python program that started this one,
// over stdin and stdout. python/caliber/_link.py is its other end.
//
// Each frame is a little-endian header (channel uint32, text size uint32, data
// size uint64), JSON text and binary data. One with no text holds bare float64s.
// The caller writes only to answer a question, on the question's channel. It
// interrupts by writing on channel 0, or by closing its end.
package link

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/caliber/caliber/internal/jsonout"
)

// Caller is the link of this process, or nil if Python did not start it.
var Caller *Link

// errClosed is the error of a question that can no longer be answered.
var errClosed = errors.New("the Python program has stopped answering")

// A Link carries any number of conversations at once.
type Link struct {
	writing sync.Mutex
	out     io.Writer
	closed  chan struct{}

	count    atomic.Uint32
	channels sync.Map // of *Channel, by number
}

// A Frame is the content of one message.
type Frame struct{ Text, Data []byte }

type header struct {
	Channel, Text uint32
	Data          uint64
}

// Open returns a link, and a context that ends when the caller interrupts.
func Open(ctx context.Context, in io.Reader, out io.Writer) (*Link, context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	// A blocking read would keep a processor from the work that each answer starts. If
	// stdin takes a deadline, it is non-blocking already, and the poller would refuse a second file.
	if in == os.Stdin && os.Stdin.SetReadDeadline(time.Time{}) != nil && syscall.SetNonblock(syscall.Stdin, true) == nil {
		in = os.NewFile(uintptr(syscall.Stdin), "stdin")
	}
	l := &Link{out: out, closed: make(chan struct{})}
	go func() {
		l.deliver(bufio.NewReader(in))
		cancel() // first, so that a failed question is known for an interruption
		close(l.closed)
	}()
	return l, ctx
}

// deliver hands each answer to its channel, until an interruption.
func (l *Link) deliver(in io.Reader) {
	for {
		var h header
		if binary.Read(in, binary.LittleEndian, &h) != nil {
			return
		}
		c, asked := l.channels.Load(h.Channel)
		if !asked {
			return
		}
		body := make([]byte, uint64(h.Text)+h.Data)
		if _, err := io.ReadFull(in, body); err != nil {
			return
		}
		c.(*Channel).answers <- Frame{body[:h.Text], body[h.Text:]}
		runtime.Gosched() // the asker goes on in this thread, and need not wait for another to wake
	}
}

func (l *Link) write(channel uint32, f Frame) error {
	head, _ := binary.Append(nil, binary.LittleEndian, header{channel, uint32(len(f.Text)), uint64(len(f.Data))})
	l.writing.Lock()
	defer l.writing.Unlock()
	const small = 4096 // bytes that are cheaper to copy than to write apart
	head = append(head, f.Text...)
	if len(f.Data) <= small {
		head, f.Data = append(head, f.Data...), nil
	}
	_, err := l.out.Write(head)
	if err == nil && len(f.Data) > 0 {
		_, err = l.out.Write(f.Data)
	}
	return err
}

// A message is what is sent, except in the task protocol.
type message struct {
	Op    string `json:"op"`
	Value any    `json:"value"`
}

// Tell sends a value that needs no answer, on channel 0.
func (l *Link) Tell(op string, value any) error {
	text, data, err := jsonout.MarshalBinary(message{op, value}, nil)
	if err != nil {
		return err
	}
	return l.write(0, Frame{text, data})
}

// Writer returns a writer that tells each write as text.
func (l *Link) Writer(op string) io.Writer { return writer{l, op} }

type writer struct {
	link *Link
	op   string
}

func (w writer) Write(text []byte) (int, error) { return len(text), w.link.Tell(w.op, string(text)) }

// A Channel is one conversation, in which one question is asked at a time.
type Channel struct {
	link    *Link
	number  uint32
	answers chan Frame
	data    []byte // reused
	closed  chan struct{}
	closing sync.Once
}

// NewChannel starts a conversation.
func (l *Link) NewChannel() *Channel {
	c := &Channel{link: l, number: l.count.Add(1), answers: make(chan Frame, 1), closed: make(chan struct{})}
	l.channels.Store(c.number, c)
	return c
}

// Ask sends a value and waits for the answer.
func (c *Channel) Ask(op string, value any) (Frame, error) {
	text, data, err := jsonout.MarshalBinary(message{op, value}, c.data[:0])
	if err != nil {
		return Frame{}, err
	}
	c.data = data
	return c.Exchange(Frame{text, data})
}

// Reader returns a reader that asks for each piece of its text.
func (c *Channel) Reader(op string) io.Reader { return &reader{channel: c, op: op} }

type reader struct {
	channel *Channel
	op      string
	unread  []byte
}

func (r *reader) Read(dst []byte) (int, error) {
	if len(r.unread) == 0 {
		answer, err := r.channel.Ask(r.op, nil)
		if err != nil {
			return 0, err
		}
		r.unread = answer.Text
	}
	n := copy(dst, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// Exchange is Ask for a question that is encoded already.
func (c *Channel) Exchange(question Frame) (Frame, error) {
	if err := c.link.write(c.number, question); err != nil {
		return Frame{}, err
	}
	select {
	case answer := <-c.answers:
		return answer, nil
	case <-c.link.closed:
	case <-c.closed:
	}
	return Frame{}, errClosed
}

// Close makes a waiting question fail. It may be called more than once.
func (c *Channel) Close() { c.closing.Do(func() { close(c.closed) }) }
