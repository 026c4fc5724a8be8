package settings_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caliber/caliber/internal/settings"
)

type planner struct {
	Samples int     `yaml:"samples" help:"rollouts per plan" min:"1"`
	Lambda  float64 `yaml:"lambda" help:"temperature"`
}

type agent struct {
	Planner planner `yaml:"planner"`
	Hidden  []int   `yaml:"hidden"`
}

type config struct {
	Name   string                `yaml:"name"`
	Seed   uint64                `yaml:"seed"`
	Bonus  bool                  `yaml:"bonus"`
	Limit  *float64              `yaml:"limit"`
	Period time.Duration         `yaml:"period"`
	Matrix [][]float64           `yaml:"matrix"`
	State  settings.Map[float64] `yaml:"state"`
	Agent  any                   `yaml:",inline"`
	Task   map[string]any        `yaml:"task"`
}

func defaults() *config {
	return &config{Agent: &agent{Planner: planner{100, 0.5}, Hidden: []int{8}}}
}

func write(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "f.yaml")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func apply(dst any, assignments ...string) error {
	layers, err := settings.Parse(assignments...)
	if err != nil {
		return err
	}
	return layers.Apply(dst)
}

func TestValuesAsTyped(t *testing.T) {
	for assignment, change := range map[string]func(*config, *agent){
		"planner.samples=1e6":        func(_ *config, a *agent) { a.Planner.Samples = 1000000 },
		"planner.samples=50_000":     func(_ *config, a *agent) { a.Planner.Samples = 50000 },
		"planner.samples = 010":      func(_ *config, a *agent) { a.Planner.Samples = 10 },
		"planner={lambda: 3e-4}":     func(_ *config, a *agent) { a.Planner.Lambda = 3e-4 },
		"hidden=[64,64]":             func(_ *config, a *agent) { a.Hidden = []int{64, 64} },
		"hidden=64, 32":              func(_ *config, a *agent) { a.Hidden = []int{64, 32} },
		"hidden=64":                  func(_ *config, a *agent) { a.Hidden = []int{64} },
		"hidden=":                    func(_ *config, a *agent) { a.Hidden = []int{} },
		"matrix=[[1,-2],[.5,4]]":     func(c *config, _ *agent) { c.Matrix = [][]float64{{1, -2}, {.5, 4}} },
		"seed=18446744073709551615":  func(c *config, _ *agent) { c.Seed = 1<<64 - 1 },
		"name=exec:a --b=c #d: $(e)": func(c *config, _ *agent) { c.Name = "exec:a --b=c #d: $(e)" },
		"name=1.10":                  func(c *config, _ *agent) { c.Name = "1.10" },
		"bonus=True":                 func(c *config, _ *agent) { c.Bonus = true },
		"period=20ms":                func(c *config, _ *agent) { c.Period = 20 * time.Millisecond },
		"limit=0":                    func(c *config, _ *agent) { c.Limit = new(0.0) },
		"task.g=1e-2":                func(c *config, _ *agent) { c.Task = map[string]any{"g": 0.01} },
		"task.a.b=[1, '2', False]": func(c *config, _ *agent) {
			c.Task = map[string]any{"a": map[string]any{"b": []any{1, "2", false}}}
		},
	} {
		got, want := defaults(), defaults()
		change(want, want.Agent.(*agent))
		if err := apply(got, assignment); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: error %v, settings\n%s", assignment, err, settings.Format(got))
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"seed: 1\nplanner:\n  samplez: 3": `f.yaml:3: unknown setting "planner.samplez"; did you mean "planner.samples"?`,
		"lambda: 1":                       `did you mean "planner.lambda"?`,
		"seed.x: 1":                       `unknown setting "seed.x"`,
		"seed: -1":                        "f.yaml:1: seed: -1 must not be negative",
		"seed: 1e30":                      "out of range",
		"planner: {samples: 2.5}":         `planner.samples: "2.5" is not a whole number`,
		"planner: {samples: 1,000}":       "f.yaml:1",
		"planner: {samples: 0}":           "planner.samples is 0; it must be at least 1",
		"planner: {lambda: .nan}":         "it must be finite",
		"planner:\n  lambda: 0,5":         `planner.lambda is "0,5"; it must be a number`,
		"\nname:":                         "f.yaml:2: name has no value",
		"matrix:\n- [1, 2]\n- [3, x]":     `f.yaml:3: matrix[1][1] is "x"`,
		"matrix: [1, 2]":                  "it must be a list",
		"seed: 1\nseed: 2":                "f.yaml:2: not valid YAML",
		"planner:\n\tlambda: 1":           "f.yaml:2: not valid YAML: it is indented with a tab",
		"hidden: [1, 2":                   "not valid YAML",
		"seed: 1\n---\nseed: 2":           "f.yaml:3: a second YAML document",
		" \n":                             "f.yaml is empty",
		"just words":                      `"name: value"`,
		"name: caf\xe9":                   "UTF-8",
	} {
		if err := settings.Load(write(t, text), defaults()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestFilesAsSaved(t *testing.T) {
	const clean = "# a comment\nname: >-\n  a\n  b\nstate:\n  z: 1\n  a: 2\ntask:\n  p: &p {samples: 7, lambda: 1}\nplanner:\n  <<: *p\n  lambda: 2\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "---\n" + clean + "...\n", utf16, strings.ReplaceAll(strings.ReplaceAll(clean, ": ", ":\u00a0"), "  ", "\u00a0\u00a0")} {
		c := defaults()
		if err := settings.Load(write(t, text), c); err != nil {
			t.Fatal(err)
		}
		if c.Name != "a b" || c.State[0].Key != "z" || c.State[1].Value != 2 || c.Agent.(*agent).Planner != (planner{7, 2}) {
			t.Errorf("%q gave\n%s", text, settings.Format(c))
		}
	}
	if err := settings.Load(write(t, "# nothing\n"), defaults()); err != nil {
		t.Error(err)
	}
}

func TestAliasesCannotExplode(t *testing.T) {
	text := "task:\n  a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n"
	for c := 'b'; c <= 'z'; c++ {
		text += "  " + string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+" , ", 8) + "1]\n"
	}
	if err := settings.Load(write(t, text), defaults()); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

func TestPeekAndSections(t *testing.T) {
	layers, _ := settings.Parse("name=a", "task={g: 1}", "task.h=2", "name=b")
	var head struct{ Name string }
	if err := layers.Peek(&head); err != nil || head.Name != "b" {
		t.Errorf("Peek gave %v, %v", head, err)
	}
	if err := layers.Without("task").Apply(&head); err != nil {
		t.Error(err)
	}
	var task struct{ G, H int }
	if err := layers.Under("task").Apply(&task); err != nil || task.G != 1 || task.H != 2 {
		t.Errorf("Under gave %v, %v", task, err)
	}
}

func TestFormatLoadsBack(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-a1 :#'"\\\[\]{},*&!.\n]{0,6}`), rapid.SampledFrom([]string{"null", "1e3", "no", "True", "inf"}))
	path := write(t, "")
	rapid.Check(t, func(r *rapid.T) {
		want := defaults()
		want.Name, want.Seed = text.Draw(r, "name"), rapid.Uint64().Draw(r, "seed")
		want.Matrix = [][]float64{{rapid.Float64().Draw(r, "x")}}
		want.State = settings.Map[float64]{}
		want.Task = map[string]any{"text": text.Draw(r, "text"), "whole": 2, "real": 2.0, "none": nil}
		if err := os.WriteFile(path, settings.Format(want), 0o666); err != nil {
			r.Fatal(err)
		}
		got := defaults()
		if err := settings.Load(path, got); err != nil || !reflect.DeepEqual(got, want) {
			r.Fatalf("%v\n%s\n%s", err, settings.Format(want), settings.Format(got))
		}
		// A value also survives being passed on as --set.
		if err := apply(got, "task.text="+settings.Of("", want.Name)[0].Value.String()); err != nil || got.Task["text"] != want.Name {
			r.Fatalf("%q became %q, %v", want.Name, got.Task["text"], err)
		}
	})
}
