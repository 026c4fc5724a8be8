package maxdiff

import (
	"math"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/learn/internal/offpolicy"
)

// A popArt keeps the outputs of value networks in standard units, whatever the
// rewards and however the values grow (van Hasselt and others, 2016):
//
//	value = centre + scale × output
//
// The centre and scale follow the mean and standard deviation of the targets, and
// the networks' last layers are adjusted so that no value changes with them.
type popArt struct {
	centre, scale float64
	mean, square  float64 // of the last batch's standardised targets
	networks      []*nn.Net
}

// popArtRate is the weight of one batch in the centre and the variance.
const popArtRate = 0.005

// value is the inverse of standardise.
func (p *popArt) value(output *nn.Var) *nn.Var { return output.Affine(p.scale, p.centre) }

func (p *popArt) standardise(value *nn.Var) *nn.Var {
	return value.Affine(1/p.scale, -p.centre/p.scale)
}

// measure standardises a batch's targets, and notes their moments for adapt.
func (p *popArt) measure(targets *nn.Var) *nn.Var {
	z := p.standardise(targets).Report(&p.mean)
	z.Square().Report(&p.square)
	return z
}

// adapt moves the centre and the scale toward those of the last batch.
func (p *popArt) adapt() {
	variance := p.square - p.mean*p.mean
	p.set(p.centre+popArtRate*p.scale*p.mean, p.scale*math.Sqrt(1+popArtRate*(variance-1)))
}

// atLeast keeps the scale from falling below that of one reward. The first values
// are those of the mean reward for ever.
func (p *popArt) atLeast(reward *offpolicy.Unit, discount float64) {
	least := 1 / reward.Scale
	if p.scale == 0 {
		p.centre, p.scale = reward.Mean/(1-discount), least
	} else if p.scale < least {
		p.set(p.centre, least)
	}
}

func (p *popArt) set(centre, scale float64) {
	for _, v := range p.networks {
		v.Rescale(p.scale/scale, (p.centre-centre)/scale)
	}
	p.centre, p.scale = centre, scale
}
