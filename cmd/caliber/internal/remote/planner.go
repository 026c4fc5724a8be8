package remote

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/internal/link"
	"github.com/caliber/caliber/sim"
)

// PlannerSettings are those of MPPI on dynamics and costs that Python computes.
type PlannerSettings struct {
	Seed    uint64        `yaml:"seed" help:"seed of the noise"`
	Planner mppi.Settings `yaml:",inline"`
}

// maxBlock is the largest mppi.Settings.Block.
const maxBlock = 1 << 16

// Control serves a model's controller until the caller closes the link. It first asks "names",
// giving the states', and after that its questions are bare numbers: the last action. An answer
// is a state, with the text "reset" if it starts an episode, or else only the text of a change.
func Control(channel *link.Channel, live *synthesis.Live) error {
	answer, err := channel.Ask("names", live.Spec().States)
	for err == nil {
		var action []float64
		if len(answer.Data) == 0 {
			err = live.Set(string(answer.Text))
		} else {
			if string(answer.Text) == "reset" {
				live.Reset()
			}
			if action, err = live.Act(floats(answer.Data)); err != nil {
				action = live.Fallback()
			}
		}
		if err != nil {
			live.Notify(err)
		}
		answer, err = channel.Exchange(link.Frame{Data: appendFloats(nil, action)})
	}
	return err
}

// Plan serves the caller until it closes the link. It asks for the "bounds", which are the low
// ones and then the high. Then it asks for a state as Control does, and in between for "rollouts".
func Plan(ctx context.Context, channel *link.Channel, s PlannerSettings) error {
	// Python's time goes to calls, so it gets as many samples at once as possible.
	s.Planner.Block, s.Planner.Threads, s.Planner.Seed = min((s.Planner.Samples+15)/16*16, maxBlock), 1, s.Seed
	model := &model{channel: channel, needsStates: len(s.Planner.Coordinates) > 0}
	answer, err := channel.Ask("bounds", nil)
	if err != nil {
		return err
	}
	bounds := sim.View(floats(answer.Data), 2)
	var planner *mppi.Planner
	action := make([]float64, len(bounds[0]))
	for step := 0; ; step++ {
		answer, err := channel.Exchange(link.Frame{Data: appendFloats(nil, action)})
		if err != nil {
			return err
		}
		state := floats(answer.Data)
		if planner == nil {
			if planner, err = mppi.New(mppi.BlockFunc(model.roll), len(state), bounds[0], bounds[1], s.Planner); err != nil {
				return err
			}
		}
		if string(answer.Text) == "reset" {
			planner.Reset()
			step = 0
		}
		err = planner.Act(ctx, action, state, step)
		if model.err != nil || err != nil {
			return cmp.Or(model.err, err)
		}
	}
}

type model struct {
	channel     *link.Channel
	needsStates bool   // for the path entropy
	data        []byte // of the last question
	err         error
}

// roll asks for the rollouts of a block's actions [step][action][sample]. The answer is the
// costs, the numbers of steps and, if they are needed, the states [step][coordinate][sample].
func (m *model) roll(b *mppi.Block) {
	m.data = m.data[:0]
	for _, u := range b.Actions {
		m.data = appendFloats(m.data, u...)
	}
	text := fmt.Appendf(nil, `{"op":"rollouts","states":%t,"actions":{"$array":0,"type":"<f8","shape":[%d,%d,%d]}}`,
		m.needsStates, len(b.Actions), len(b.Actions[0]), len(b.Cost))
	answer, err := m.channel.Exchange(link.Frame{Text: text, Data: m.data})
	rows := 2
	if m.needsStates {
		rows += len(b.Actions) * len(b.States[0])
	}
	if err == nil && len(answer.Data) != 8*rows*len(b.Cost) {
		err = fmt.Errorf("%d bytes do not hold %d rollouts", len(answer.Data), len(b.Cost))
	}
	if err != nil {
		m.err = err
		return
	}
	values := sim.View(floats(answer.Data), rows)
	copy(b.Cost, values[0])
	for i, steps := range values[1] {
		b.Steps[i] = int(steps)
	}
	for i, row := range values[2:] {
		copy(b.States[1+i/len(b.States[0])][i%len(b.States[0])], row)
	}
}

func appendFloats(data []byte, rows ...[]float64) []byte {
	for _, row := range rows {
		for _, x := range row {
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(x))
		}
	}
	return data
}

func floats(data []byte) []float64 {
	values := make([]float64, len(data)/8)
	_, _ = binary.Decode(data, binary.LittleEndian, values) // the sizes agree
	return values
}
