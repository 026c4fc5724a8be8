package run

import (
	"time"

	"github.com/caliber/caliber/internal/atomicfile"
)

// checkpointShare is the largest share of wall time spent writing checkpoints.
const checkpointShare = 0.02

// A saver writes checkpoints, one at a time, while training goes on.
type saver struct {
	folder   *folder
	interval time.Duration
	due      time.Time  // the writing goroutine owns it
	writing  chan error // nil if nothing is being written
}

func newSaver(f *folder, interval time.Duration) *saver {
	return &saver{folder: f, interval: interval, due: time.Now().Add(interval)}
}

// saveIfDue never waits. Its error is that of an earlier checkpoint.
func (s *saver) saveIfDue(snapshot func() checkpoint) error {
	if s.writing != nil {
		if len(s.writing) == 0 {
			return nil
		}
		return s.wait()
	}
	start := time.Now()
	if start.Before(s.due) {
		return nil
	}
	c, result := snapshot(), make(chan error, 1)
	s.writing = result
	go func() {
		err := atomicfile.Stream(s.folder.Root, checkpointFile, c.write)
		s.due = start.Add(max(s.interval, time.Duration(float64(time.Since(start))/checkpointShare)))
		result <- err
	}()
	return nil
}

// saveNow writes a checkpoint and waits for it.
func (s *saver) saveNow(c checkpoint) error {
	_ = s.wait() // this checkpoint supersedes that one
	return atomicfile.Stream(s.folder.Root, checkpointFile, c.write)
}

func (s *saver) wait() error {
	if s.writing == nil {
		return nil
	}
	defer func() { s.writing = nil }()
	return <-s.writing
}
