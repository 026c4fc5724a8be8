package main

// chapter4 lists the experiments of chapter 4 of the thesis. Its figures of real
// particles get counterparts from package beating's simulator.
var chapter4 = []experiment{
	{
		name: "beating", source: "Fig. 4.1",
		claim: "One particle lies still, and two beat at a frequency that the fuel sets",
		small: "4 runs of 280 s per condition", full: "32 runs of 280 s per condition",
		run: beatingPair,
	},
	{
		name: "leader", source: "Fig. 4.2",
		claim: "Identical particles lose the beat as their number grows, and one leader restores it",
		small: "4 runs of 280 s per condition", full: "32 runs of 280 s per condition",
		run: designatedLeader,
	},
	{
		name: "design", source: "Figs. 4.2D, 4.3 and 4.5",
		claim: "Any difference between the particles lowers their rattling",
		small: "4000 runs of Eq. 4.5 per leader; 4000 random designs per variance",
		run:   designByRattling,
	},
	{
		name: "design-density", source: "Fig. 4.4",
		claim: "Across designs, density falls with rattling as exp(-R)",
		small: "1000 runs of Eq. 4.5 and 4 runs of 280 s of particles per design",
		full:  "10,000 runs of Eq. 4.5 and 32 runs of 280 s of particles per design",
		run:   designAndDensity,
	},
	{
		name: "limit-cycles", source: "Figs. 4.6 to 4.8",
		claim: "A leader keeps a closed orbit and a low recurrence entropy up to 11 particles",
		small: "4 runs of 280 s per condition", full: "32 runs of 280 s per condition",
		run: limitCycles,
	},
	{
		name: "generator", source: "Fig. 4.9",
		claim: "The beat makes an oscillating current, which drives an actuator",
		small: "1 run of 280 s per condition",
		run:   microgenerator,
	},
}
