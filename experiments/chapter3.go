package main

// chapter3 lists the experiments of chapter 3 of the thesis.
var chapter3 = []experiment{
	{
		name: "landscape", source: "Fig. 3.1A", run: landscape,
		claim: "Rattling predicts the steady state of anisotropic diffusion",
		small: "5 landscapes, 4,000 walkers for 200 s", full: "20 landscapes, 20,000 walkers for 200 s",
	},
	{
		name: "graph", source: "Fig. 3.1B", run: randomGraph,
		claim: "Exit rates predict the steady state on a random graph",
		small: "5 graphs of 1,000 states, 20,000 walkers", full: "20 graphs of 1,000 states, 200,000 walkers",
	},
	{
		name: "fifteen", source: "Fig. 3.1C", run: fifteen,
		claim: "Fifteen smarticles calm down, and obey Eq. 3.3",
		small: "48 runs of 160 s", full: "400 runs of 160 s",
	},
	{
		name: "dances", source: "Figs. 3.1D and 3.2", run: dances,
		claim: "Three smarticles settle into a few dances",
		small: "400 runs of 80 s", full: "4,000 runs of 80 s",
	},
	{
		name: "robustness", source: "Fig. 3.3", run: robustness,
		claim: "Eq. 3.3 holds for other numbers of robots and lengths of arm",
		small: "64 runs of 80 s for each", full: "640 runs of 80 s for each",
	},
	{
		name: "mixed-drives", source: "Fig. 3.4", run: mixedDrives,
		claim: "A mix of two drives selects what both select (Eq. 3.4)",
		small: "160 runs of 80 s for each drive", full: "1,600 runs of 80 s for each drive",
	},
	{
		name: "drive-randomness", source: "Fig. 3.5", run: driveRandomness,
		claim: "A less predictable drive melts the order",
		small: "100 runs of 80 s for each", full: "1,000 runs of 80 s for each",
	},
	{
		name: "inertia", source: "Fig. 3.6", run: inertia,
		claim: "Less friction melts the order",
		small: "100 runs of 80 s for each", full: "1,000 runs of 80 s for each",
	},
}
