package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/env/process"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/sim"
)

// An Evaluation tries a trained agent in a task of its own. Close it when done.
type Evaluation struct {
	Config  Config
	Trained int // steps that the agent was trained for
	// Film, if set, is the GIF in which Run has an outside task film its last
	// episode. FilmError is then why it could not.
	Film      string
	FilmError error
	// Record, if set, is the file to which Run writes every step, for Settings.Data.
	Record string
	steps  *stepLog
	cost   func(next, action []float64) float64 // of the setting, or nil
	session
}

// A Score is the result of some episodes.
type Score struct {
	Returns     []float64 `json:"returns"`
	Lengths     []int     `json:"lengths"`
	Mean        float64   `json:"mean"`
	SD          float64   `json:"sd"` // of the sample
	Task        string    `json:"task"`
	Agent       string    `json:"agent"`
	Mode        string    `json:"mode"` // see Config.Mode
	Trained     int       `json:"trained_steps"`
	Misses      *int      `json:"misses,omitempty"`       // late actions, in a task with a period
	SuccessRate *float64  `json:"success_rate,omitempty"` // in a task with a goal
	*Counts               // in a task with a safe set
}

// Evaluate is [Saved.Evaluate] for a run's latest agent.
func Evaluate(dir, task string, changes Changes, render bool) (*Evaluation, error) {
	return Saved{Dir: dir, Changes: changes}.Evaluate(task, render)
}

// Evaluate prepares to try the agent, in the task if one is named. A task that
// runs a program or imports a module must be named. With render, an outside
// task is opened so that it can be filmed.
func (s Saved) Evaluate(task string, render bool) (*Evaluation, error) {
	return s.evaluate(task, nil, render)
}

// EvaluateIn prepares to try the agent in a Go program's own task.
func (s Saved) EvaluateIn(task env.Env) (*Evaluation, error) {
	return s.evaluate(nameOf(task), task, false)
}

func (s Saved) evaluate(name string, task env.Env, render bool) (_ *Evaluation, err error) {
	e := new(Evaluation)
	defer closeOnError(e, &err)
	if e.Config, _, err = amend(s.Dir, name, s.changes()); err != nil {
		return nil, err
	}
	e.Config.supplied, e.Config.unfiltered = supplied{task: task, agent: s.Agent}, s.Unfiltered
	if e.task, err = e.Config.openTask(0, render, nil); err != nil {
		return nil, err
	}
	if err := e.start(e.Config, s.Changes, learn.Settings{Seed: e.Config.Seed, Evaluate: true}); err != nil {
		return nil, err
	}
	if e.Trained, err = s.restore(e.Config, e.agent); err != nil {
		return nil, err
	}
	if e.cost, err = s.pursue(e.Config, e.agent); err != nil {
		return nil, err
	}
	return e, s.restoreFilters(e.learnedFilters()...)
}

// Agent is the agent being tried.
func (e *Evaluation) Agent() learn.Agent { return e.agent }

// Try goes on with another agent in the same task, from the first episode of a seed.
func (e *Evaluation) Try(agent learn.Agent, seed uint64) error {
	e.agent, e.how.Seed = agent, seed
	return e.rewind()
}

// Episode runs the next episode. With the setting cost, its return is minus the
// sum of that.
func (e *Evaluation) Episode(ctx context.Context) (*learn.Episode, error) {
	defer e.interruptOn(ctx)()
	total := 0.0
	for {
		episode, err := e.step(ctx)
		if err == nil {
			err = e.steps.add(e.loop.Last())
		}
		if err == nil && e.cost != nil {
			total += e.cost(e.loop.Last().Next, e.loop.Last().Action)
			if episode != nil {
				episode.Return = -total
			}
		}
		if episode != nil || err != nil {
			return episode, err
		}
	}
}

// Run plays some episodes, and passes each to progress unless that is nil.
func (e *Evaluation) Run(ctx context.Context, episodes int, progress func(*learn.Episode)) (score Score, err error) {
	score = Score{Task: e.Config.TaskName, Agent: e.Config.AgentName(), Mode: e.Config.Mode(), Trained: e.Trained}
	if episodes < 1 {
		return score, errors.New("an evaluation needs at least one episode")
	}
	if e.Record != "" {
		file, err := os.Create(e.Record)
		if err != nil {
			return score, err
		}
		if e.steps, err = newStepLog(file, new(0), e.Config.Spec); err != nil {
			return score, err
		}
	}
	defer func() { err, e.steps = cmp.Or(err, e.steps.Close()), nil }()
	successes := 0.0
	e.counts = Counts{}
	camera, filming := unshielded(e.task).(*process.Env)
	filming = filming && e.Film != ""
	for i := range episodes {
		if filming && i == episodes-1 {
			camera.Film(e.Film)
		}
		episode, err := e.Episode(ctx)
		if err != nil {
			return score, fmt.Errorf("episode %d: %w", i+1, err)
		}
		score.Returns, score.Lengths = append(score.Returns, episode.Return), append(score.Lengths, episode.Length)
		successes += number(e.loop.Last().Outcome.Success)
		if progress != nil {
			progress(episode)
		}
	}
	if filming {
		e.FilmError = camera.Cut()
	}
	score.Mean, score.SD = stat.MeanStdDev(score.Returns, nil)
	score.Misses = e.Misses()
	if successes > 0 || e.Config.hasGoal(nil) {
		score.SuccessRate = new(successes / float64(episodes))
	}
	if e.Config.guarded() || e.counts != (Counts{}) {
		score.Counts = new(e.counts)
	}
	return score, nil
}

// Pictures draws each step of the last episode, if the task can be drawn.
func (e *Evaluation) Pictures() ([][]sim.Shape, error) { return e.film.draw() }
