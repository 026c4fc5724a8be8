// Package model reads a task from a YAML file, whose keys docs/models.md lists.
package model

import (
	"fmt"
	"math/rand/v2"

	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
	"github.com/caliber/caliber/task"
)

// Find returns the built-in task of that name, or the task of a model's file.
func Find(name string) (*task.Definition, error) {
	if formula.IsPath(name) {
		return Read(name)
	}
	if definition, ok := task.Builtin(name); ok {
		return definition, nil
	}
	return nil, fmt.Errorf("unknown system %q, and not a .yaml file%s", name, settings.Suggest(name, task.Builtins()))
}

// Read reads a model's file and checks all of it. The definition's parameters are
// those of the file that are plain numbers.
func Read(path string) (*task.Definition, error) {
	file, err := formula.Read(path)
	if err != nil {
		return nil, err
	}
	return &task.Definition{Parameters: file.Parameters, SetDt: file.SetDt, Source: file.Source, CheckEnding: file.CheckEnding, Task: func() (task.Task, error) {
		m, err := file.Model()
		if err != nil {
			return task.Task{}, err
		}
		return Task(m), nil
	}}, nil
}

// Task returns the task that a compiled model describes.
func Task(m *formula.Model) task.Task {
	t := task.Task{
		System: m.System(), Cost: cost("cost", m.Cost), Final: cost("final cost", m.FinalCost),
		Done: Func(m.Done), Viable: Func(m.Viable), Safe: Func(m.Safe),
		Angles: m.Angles, Diffuse: m.Diffuse, Nominal: m.Nominal, Reference: map[int]task.Func{},
		Episode: task.Episode{Steps: m.EpisodeSteps, InitialState: task.Uniform(m.Scatter...)},
	}
	for _, term := range m.CostTerms {
		t.Cost[0].Parts = append(t.Cost[0].Parts, cost(term.Name, term.Program)...)
	}
	for k, program := range m.Reference {
		t.Reference[k] = Func(program)
	}
	if remote, ok := t.System.(sim.Remote); ok {
		draw := t.Episode.InitialState
		t.Episode.InitialState = func(state []float64, random *rand.Rand) {
			draw(state, random)
			remote.Derive(state)
		}
	}
	if m.Backup != nil {
		evaluate := m.Backup.Evaluator(1)
		t.Backup = task.SinglePolicy(m.Spec(), func(u, x sim.Batch) { evaluate(u, x, nil) })
	}
	return t
}

func cost(name string, program *formula.Program) task.Cost {
	if program == nil {
		return nil
	}
	return task.Cost{{Name: name, Func: Func(program)}}
}

// Func returns the Func of a program with one result, and nil for none.
func Func(program *formula.Program) task.Func {
	if program == nil {
		return nil
	}
	return program.Adder
}
