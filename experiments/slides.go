package main

// slides lists the experiments of Kappen's slides. Their text gives no measured
// numbers, so most rows set a measurement beside an exact value.
var slides = []experiment{
	{
		name: "delayed-choice", source: `Slide "Delayed choice"`,
		claim: "When the future is uncertain, it is best to decide late",
		small: "a lattice of 161 places and 2400 steps; 200,000 sampled paths per estimate",
		run:   delayedChoice,
	},
	{
		name: "importance-sampling", source: `Slide "Importance sampling"`,
		claim: "Sampling with no control is unbiased but inefficient, and sampling under a control is better",
		small: "100 repeats of 16 to 4096 paths; 2000 repeats for the bias",
		full:  "1000 repeats of 16 to 4096 paths; 20,000 repeats for the bias",
		run:   importanceSampling,
	},
	{
		name: "acrobot", source: `Slide "Acrobot"`,
		claim: "A control found by sampling paths swings the acrobot up",
		small: "10 seeds of 20 s", full: "100 seeds of 20 s",
		run: acrobot,
	},
	{
		name: "bridge", source: "Slides on large deviations",
		claim: "Many particles that happen to end in a given distribution go there by Schrödinger's bridge",
		small: "clouds of 4 to 256 particles, 4 million exchanges each",
		run:   schrodingerBridge,
	},
	{
		name: "box", source: `Slide "Particle in a box"`,
		claim: "The best control in the long run is a Perron-Frobenius pair, and keeps detailed balance",
		small: "100 sites; a walk of a million steps",
		run:   particleInABox,
	},
	{
		name: "kl-learning", source: `Slide "KL-learning"`,
		claim: "That pair can be learned by watching the uncontrolled walk",
		small: "3 walks of 2 million steps", full: "3 walks of 20 million steps",
		run: klLearning,
	},
}
