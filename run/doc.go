// Package run keeps training runs in folders. It turns names into tasks and
// agents, settles their settings, logs episodes, writes checkpoints and resumes
// from them, and gives a trained agent to a Go program:
//
//	policy, err := run.Load("runs/swimmer-light-1")
//	...
//	action, err := policy.Act(observation)
//
// To train on an env.Env of your own, with no folder, use package learn.
package run
