package main

// chapter2 lists the experiments of chapter 2 of the thesis.
var chapter2 = []experiment{
	{
		name: "reachable", source: "Fig. 2.4", run: reachable,
		claim: "Random actions reach states as unevenly as the Gramian says",
		small: "10,000 paths of 100 steps", full: "200,000 paths of 100 steps",
	},
	{
		name: "hopper-diffusion", source: "Fig. 2.5", run: hopperDiffusion,
		claim: "A hopper is superdiffusive at first, and then diffusive",
		small: "2 seeds of 10,000 steps for each", full: "10 seeds of 10,000 steps for each",
	},
	{
		name: "hopper-corridor", source: "Fig. 2.6A", run: hopperCorridor,
		claim: "A hopper explores an N-shaped corridor safely",
		small: "3 seeds of 10,000 steps", full: "10 seeds of 10,000 steps",
	},
	{
		name: "hopper-house", source: "Fig. 2.6B", run: hopperHouse,
		claim: "Five hoppers share the work of exploring a house",
		small: "1 seed of 10,000 steps", full: "10 seeds of 10,000 steps",
	},
	{
		name: "hopper-goal", source: "Fig. 2.6C", run: hopperGoal,
		claim: "A hopper searches until it senses a goal, and then goes there",
		small: "5 seeds of 6,000 steps", full: "20 seeds of 20,000 steps",
	},
	{
		name: "two-wells", source: "Fig. 2.7", run: twoWells,
		claim: "Three different systems cover a bimodal potential ergodically",
		small: "10,000 steps", full: "100,000 steps",
	},
	{
		name: "temperature", source: "Fig. 2.8", run: temperature,
		claim: "The spread in a quadratic well grows with α",
		small: "3,000 steps", full: "30,000 steps",
	},
}
