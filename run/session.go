package run

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/learn"
)

// A session is an agent in a task.
type session struct {
	task   env.Env
	agent  learn.Agent
	loop   *learn.Loop
	how    learn.Settings // of the loop
	film   film
	counts Counts // since they were last taken
}

// start makes the loop, and the agent unless there is one, once the task and any
// copies in s.how are open.
func (s *session) start(c Config, changes Changes, how learn.Settings) error {
	if own := s.task.Spec(); !how.SingleShot && !own.NoReset {
		if err := c.Spec.fitEpisode(own, changes); err != nil {
			return err
		}
	}
	spec, err := c.Spec.within(s.task, c.TaskName)
	if err != nil {
		return err
	}
	for i, task := range s.how.Copies {
		if s.how.Copies[i], err = c.guard(task); err != nil {
			return err
		}
	}
	if s.task, err = c.guard(s.task); err != nil {
		return err
	}
	if s.agent == nil {
		if s.agent, err = c.newAgent(); err != nil {
			return request(err)
		}
	}
	how.Spec, how.Copies = &spec, s.how.Copies
	s.how, s.film = how, newFilm(s.task)
	return s.rewind()
}

// rewind starts the loop again from its first episode.
func (s *session) rewind() (err error) {
	s.loop, err = learn.NewLoop(s.task, s.agent, s.how)
	return err
}

// signalLag allows for a scheduler that signals a job's processes one by one, the task first.
const signalLag = 200 * time.Millisecond

func (s *session) step(ctx context.Context) (*learn.Episode, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	episode, err := s.loop.StepContext(ctx)
	if errors.Is(err, context.Canceled) {
		return nil, err
	} else if err != nil {
		s.film.unfinished = nil
		if errors.As(err, new(*learn.TaskError)) { // perhaps because it was interrupted
			select {
			case <-ctx.Done():
			case <-time.After(signalLag):
			}
			err = cmp.Or(ctx.Err(), err)
		}
		return nil, err
	}
	step := s.loop.Last()
	if step.Outcome.Unsafe {
		s.counts.Violations++
	}
	if step.Outcome.Filtered {
		s.counts.Interventions++
	}
	if step.Copy == 0 {
		s.film.record(episode != nil)
	}
	return episode, nil
}

// interruptOn ends an outside task that is still in a step a second after ctx
// has ended, until stop is called.
func (s *session) interruptOn(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		select {
		case <-done:
		case <-time.After(time.Second):
			s.Close()
		}
	})
	return func() {
		cancel()
		close(done)
	}
}

// Steps is the number of steps taken.
func (s *session) Steps() int { return s.loop.Steps() }

// Misses counts the actions that were late. It is nil if the task has no period.
func (s *session) Misses() *int {
	if s.task.Spec().Period == 0 {
		return nil
	}
	return new(s.loop.Misses())
}

// Crowded reports whether a machine's period leaves no room for updates.
func (s *session) Crowded() bool { return s.loop.Crowded() }

// Env is the task.
func (s *session) Env() env.Env { return s.task }

// Close ends the task and its copies.
func (s *session) Close() error {
	tasks := append([]env.Env{s.task}, s.how.Copies...)
	return together(len(tasks), func(i int) error {
		if closer, ok := tasks[i].(io.Closer); ok {
			return closer.Close()
		}
		return nil
	})
}

// together waits for several slow jobs, such as starting programs, and returns the
// first one's error of those that fail.
func together(jobs int, job func(int) error) error {
	errs := make([]error, jobs)
	var all sync.WaitGroup
	for i := range jobs {
		all.Go(func() { errs[i] = job(i) })
	}
	all.Wait()
	return cmp.Or(errs...)
}
