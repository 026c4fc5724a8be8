package maxdiff

import (
	"strconv"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/learn"
)

// networks are what the default method decides with.
type networks struct {
	model, policy *nn.Net
	values        [2]*nn.Net
}

func (n *networks) all() [4]*nn.Net { return [...]*nn.Net{n.model, n.policy, n.values[0], n.values[1]} }

// averaged are moving averages of networks' parameters (Polyak and Juditsky, 1992).
// Each update jolts a network. In training the next ones put right what that spoils;
// outside it nothing would, so an actor there decides with the averages.
type averaged struct {
	networks
	of      *networks
	updates int
}

// averagedShare is the most of all updates so far that an average spans, so that it
// keeps up with early learning.
const averagedShare = 0.05

func newAveraged(n *networks) averaged {
	return averaged{networks{n.model.Clone(), n.policy.Clone(), [2]*nn.Net{n.values[0].Clone(), n.values[1].Clone()}}, n, 0}
}

// update moves the averages 1/span of the way to the networks. A span of 1 or less copies them.
func (a *averaged) update(span int) {
	a.updates++
	share := 1 / max(1, min(float64(span), averagedShare*float64(a.updates)))
	for i, net := range a.of.all() {
		a.all()[i].Approach(net, share)
	}
}

func (a *averaged) save(state learn.State) {
	state["averaged.updates"] = &a.updates
	state["averaged.model"], state["averaged.actor"] = a.model.Parameters, a.policy.Parameters
	for i, v := range a.values {
		state["averaged.value"+strconv.Itoa(i+1)] = v.Parameters
	}
}
