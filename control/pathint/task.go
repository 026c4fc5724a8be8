package pathint

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

// FromTask returns the problem of a task over that many steps, with the noise ν and the
// temperature λ. The task's cost is V dt, charged on the state after each step. It is
// evaluated at zero action, since ν and λ fix the price of control. A path ends where the
// task is done, and an unsafe state forbids it.
func FromTask(t task.Task, noise mat.Symmetric, lambda float64, steps int) Problem {
	return Problem{System: t.System, Noise: noise, Lambda: lambda, Steps: steps, task: &t}
}

// Noiseless returns the task whose optimal trajectories are the likeliest paths of a problem from
// FromTask. Its actions have no bounds, and cost u'Ru/2 per second in place of the task's price.
func (p Problem) Noiseless() (task.Task, error) {
	if p.task == nil {
		return task.Task{}, errors.New("the problem is not of a task")
	}
	noise, err := newNoise(p.Noise, p.Lambda, p.System.Spec().Dt, p.Steps, Defaults())
	if err != nil {
		return task.Task{}, err
	}
	t, running := *p.task, p.task.Cost.Sum()
	t.System = unbounded{t.System}
	t.Cost = task.Cost{{Name: "cost", Func: func(samples int) func([]float64, sim.Batch, sim.Batch) {
		evaluate, row, zero := running.Batch(samples), make([]float64, samples), sim.NewBatch(p.Noise.SymmetricDim(), samples)
		return func(dst []float64, x, u sim.Batch) {
			evaluate(row, x, zero)
			noise.addGirsanov(row, u, u)
			vec.Add(dst, dst, row)
		}
	}}}
	return t, nil
}

type unbounded struct{ sim.System }

func (s unbounded) Spec() sim.Spec {
	spec := s.System.Spec()
	spec.Low, spec.High = slices.Repeat([]float64{math.Inf(-1)}, len(spec.Low)), slices.Repeat([]float64{math.Inf(1)}, len(spec.Low))
	return spec
}

// taskCost returns the function that adds to the cost of a block's paths what the task
// charges for the states x after a step, and marks the paths that end there.
func taskCost(t *task.Task) func(cost []float64, ended []bool, x sim.Batch, last bool) {
	funcs := []task.Func{t.Cost.Sum(), t.Final.Sum(), t.Done, t.Safe}
	rows, zero := sim.NewBatch(len(funcs), blockSize), sim.NewBatch(len(t.System.Spec().Actions), blockSize)
	running, final, done, margin := rows[0], rows[1], rows[2], rows[3]
	var evaluators []func([]float64, sim.Batch, sim.Batch)
	for _, f := range funcs {
		evaluators = append(evaluators, f.Batch(blockSize))
	}
	return func(cost []float64, ended []bool, x sim.Batch, last bool) {
		for k, evaluate := range evaluators {
			evaluate(rows[k], x, zero)
		}
		for i := range cost {
			if ended[i] {
				continue
			}
			cost[i] += running[i]
			ended[i] = last || done[i] != 0
			if ended[i] {
				cost[i] += final[i]
			}
			if !(margin[i] >= 0) {
				cost[i] = math.Inf(1)
			}
		}
	}
}
