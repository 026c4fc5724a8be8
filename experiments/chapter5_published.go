package main

import (
	"slices"

	"github.com/caliber/caliber/report"
)

// The thesis draws its results without printing them. These numbers come from the
// runs in its authors' repository, MurpheyLab/MaxDiffRL, as means over ten seeds.

const publishedWindow = 5000 // steps

// A publishedCurve is the mean return of the episodes that end in each window, as
// far as the full size trains, and the deviation between seeds in the last.
type publishedCurve struct {
	returns []float64
	sd      float64
}

func (c publishedCurve) series(colour int) report.Series {
	line := report.Series{Y: slices.Clone(c.returns), Style: report.Dashed, Colour: colour}
	for i := range c.returns {
		line.X = append(line.X, float64((i+1)*publishedWindow)/1000)
	}
	return line
}

// A publishedContest is the agents under one condition.
type publishedContest struct {
	final  scores // over the last tenth of the authors' training
	curves []publishedCurve
}

// at returns the scores to set beside those of a size. The full one has the
// thesis's agents, so they are taken after equal training.
func (p publishedContest) at(s size) (found scores) {
	if !s.full {
		return p.final
	}
	for _, c := range p.curves {
		found = append(found, score{c.returns[len(c.returns)-1], c.sd})
	}
	return found
}

var (
	publishedLight = publishedContest{scores{{377, 5}, {338, 129}, {96, 19}}, []publishedCurve{
		{[]float64{26, 73, 116, 149, 193, 228, 254, 277, 292, 324}, 61},
		{[]float64{5, 22, 72, 118, 135, 165, 186, 198, 213, 224}, 165},
		{[]float64{34, 27, 9, 19, 9, 26, 35, 38, 42, 44}, 14},
	}}
	publishedHeavy = publishedContest{scores{{151, 7}, {31, 4}, {34, 17}}, []publishedCurve{
		{[]float64{-10, 2, 19, 39, 61, 79, 92, 105, 115, 122}, 17},
		{[]float64{2, 5, 11, 10, 10, 11, 14, 16, 13, 17}, 19},
		{[]float64{29, -1, 1, 3, 12, 6, 16, 20, 19, 21}, 16},
	}}
	publishedSingleShot = publishedContest{means(138, 27, 1), []publishedCurve{
		{[]float64{32, 117, 202, 240, 259, 259, 262, 265, 268, 282}, 40},
		{[]float64{6, 31, 30, 33, 48, 56, 72, 73, 76, 75}, 118},
		{[]float64{11, -7, -1, -2, 0, 0, -2, 0, -2, 2}, 8},
	}}
	// The heavy swimmer at each of publishedAlphas, with curves for 10, 100 and 1000.
	publishedByAlpha = publishedContest{means(34, 41, 59, 151, 151, -48, -88), []publishedCurve{
		{[]float64{-14, 6, 17, 19, 15, 20, 19, 22, 22, 28}, 17},
		publishedHeavy.curves[0],
		{[]float64{-12, -27, -43, -48, -57, -63, -64, -72, -73, -82}, 10},
	}}
	publishedAlphas = []float64{1, 5, 10, 50, 100, 500, 1000}
	// The point mass at each of publishedBetas.
	publishedByBeta = []publishedContest{
		{means(-57, -26, -129), []publishedCurve{
			{[]float64{-573, -71, -54, -57, -56, -61, -55, -55, -54, -54, -54, -54, -61, -57, -56, -55, -56, -57, -57, -57}, 8},
			{[]float64{-366, -52, -47, -42, -37, -35, -33, -32, -30, -29, -28, -28, -27, -27, -27, -27, -26, -26, -26, -26}, 6},
			{[]float64{-1046, -579, -441, -290, -224, -197, -192, -180, -172, -163, -157, -158, -153, -136, -134, -132, -129, -130, -125, -133}, 15},
		}},
		{means(-56, -46, -163), []publishedCurve{
			{[]float64{-616, -88, -64, -60, -61, -69, -59, -58, -56, -56, -65, -55, -55, -54, -54, -54, -55, -76, -57, -55}, 4},
			{[]float64{-617, -142, -73, -63, -60, -56, -54, -52, -51, -51, -52, -49, -48, -47, -46, -45, -44, -49, -49, -44}, 8},
			{[]float64{-1956, -1448, -1130, -937, -763, -595, -557, -344, -243, -210, -197, -185, -170, -176, -164, -170, -168, -172, -161, -165}, 27},
		}},
		{means(-240, -346, -674), []publishedCurve{
			{[]float64{-842, -594, -453, -397, -368, -336, -324, -307, -295, -287, -274, -260, -256, -244, -243, -240, -238, -233, -237, -244}, 121},
			{[]float64{-1004, -863, -690, -654, -593, -570, -528, -502, -493, -534, -496, -451, -454, -430, -435, -403, -405, -367, -348, -345}, 214},
			{[]float64{-1771, -1927, -1827, -1837, -1612, -1273, -1228, -1157, -917, -844, -1042, -842, -804, -785, -756, -747, -711, -697, -676, -672}, 323},
		}},
		{means(-670, -875, -973), []publishedCurve{
			{[]float64{-1021, -907, -851, -807, -814, -793, -830, -795, -778, -707, -757, -740, -701, -702, -649, -648, -690, -593, -631, -708}, 361},
			{[]float64{-976, -964, -949, -945, -929, -944, -943, -932, -935, -924, -931, -922, -916, -910, -911, -896, -893, -888, -880, -870}, 227},
			{[]float64{-1488, -1109, -1073, -1023, -1012, -994, -982, -980, -969, -972, -969, -986, -963, -979, -965, -977, -994, -962, -976, -971}, 95},
		}},
	}
	publishedBetas = []float64{1, 0.1, 0.01, 0.001}
)
