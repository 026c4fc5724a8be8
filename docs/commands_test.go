package docs_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/caliber/caliber/cmd/caliber/cli"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/testenv"
	"github.com/caliber/caliber/sweep"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"caliber": func() { os.Exit(cli.Main(shrink(os.Args[1:]))) }})
}

// shrink adds the flags that make a command quick. Of two equal flags, the last wins.
func shrink(args []string) []string {
	if len(args) < 2 || slices.Contains(args, "--print-config") || slices.Contains(args, "--help") {
		return args
	}
	switch {
	case args[0] == "train" && slices.Contains(args, "--resume"):
		return append(args, "--steps=20")
	case args[0] == "train":
		return append(args, "--steps=10", "--set=spec.episode_steps=5")
	case args[0] == "eval":
		return append(args, "--episodes=1", "--set=spec.episode_steps=5")
	case args[0] == "export":
		return append(args, "--bare")
	case args[0] == "control":
		return append(args, "--steps=2")
	case args[0] == "simulate" && args[1] == "smarticles":
		return append(args, "--runs=2", "--duration=60")
	case args[0] == "design":
		return append(args, "--runs=2", "--duration=18", "--set=rounds=1", "--set=candidates=8", "--set=baselines=1")
	case args[0] == "sweep" && (slices.Contains(args, "--slurm") || strings.HasPrefix(args[1], "bench/")):
		return append(args, "--dry-run")
	case args[0] == sweep.WorkCommand:
		var job sweep.Job
		if json.Unmarshal([]byte(args[1]), &job) == nil {
			job.Args = shrink(job.Args)
			args[1] = string(must.Get(json.Marshal(job)))
		}
	}
	return args
}

// recordings are the files of the user's own that the manual's commands name.
func recordings() map[string]string {
	files := map[string]string{"logs/sac_1.csv": "step,return\n5,1\n10,2\n"}
	random := rand.New(rand.NewPCG(1, 2))
	walk := func(header string, columns, runs, frames int) string {
		text := []byte(header + "\n")
		for run := range runs {
			position := slices.Repeat([]float64{float64(run/8) / 25}, columns) // eight runs share a start
			for frame := range frames {
				text = fmt.Appendf(text, "%d,%d", run, frame)
				for i := range position {
					text = fmt.Appendf(text, ",%.4f", position[i])
					position[i] += 0.1*random.NormFloat64() - 0.05*position[i]
				}
				text = append(text, '\n')
			}
		}
		return string(text)
	}
	for _, name := range strings.Fields("tracks run1 run2 run3 long a1 a2 b1 b2 ab") {
		files[name+".csv"] = walk("run,frame,x,y", 2, 1, 600)
	}
	for _, name := range strings.Fields("ab1 ab2 ab3") {
		files[name+".csv"] = walk("", 9, 1, 300)
	}
	files["rollouts.csv"] = walk("run,frame,x,y", 2, 200, 10)
	return files
}

// A desk is a reader's working directory, with the repository's examples in it.
type desk struct {
	*testing.T
	dir string
}

func newDesk(t *testing.T) desk {
	d := desk{t, t.TempDir()}
	for _, folder := range []string{"examples", "bench/sweeps", "python/examples", "python/caliber"} {
		must.Succeed(t, os.CopyFS(filepath.Join(d.dir, folder), os.DirFS(filepath.Join(root, folder))))
	}
	for name, text := range recordings() {
		d.write(name, text)
	}
	return d
}

func (d desk) write(name, text string) {
	path := filepath.Join(d.dir, name)
	must.Succeed(d, os.MkdirAll(filepath.Dir(path), 0o777))
	must.Succeed(d, os.WriteFile(path, []byte(text), 0o666))
}

func (d desk) run(t *testing.T, program string, args ...string) string {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = d.dir, append(os.Environ(), "PYTHONPATH=python")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%s: %v\n%s", cmd.Args, err, out)
	}
	return string(out)
}

// command runs one line of a shell block and returns what it printed. The line
// is a test of its own, so that it can skip.
func (d desk) command(line string) (output string) {
	line, _, _ = strings.Cut(line, " #")
	line = strings.TrimSpace(strings.Replace(line, "go run ./cmd/caliber", "caliber", 1))
	program, _, _ := strings.Cut(line, " ")
	if !slices.Contains([]string{"caliber", "cc", "python3"}, program) {
		checkGoCommand(d.T, line)
		return ""
	}
	testenv.Program(d.T, program) // the rest of the page needs what it makes
	d.Run(line, func(t *testing.T) {
		switch {
		case regexp.MustCompile(`gym:\w+-v|cheetah|\bant\b`).MatchString(line):
			testenv.Python(t, "gymnasium", "mujoco")
		case strings.Contains(line, "gym:"):
			testenv.Python(t, "gymnasium")
		case strings.Contains(line, "python3"):
			testenv.Program(t, "python3")
		}
		output = d.run(t, testenv.Program(t, "sh"), "-c", line)
	})
	return output
}

// TestCommandsRun follows each page from the top, in a folder of its own. A block
// marked "output" must be part of what the shell block before it printed.
func TestCommandsRun(t *testing.T) {
	named := regexp.MustCompile(`^(?:#|//) (\S+\.(?:yaml|py|csv|c))\n`)
	eachPage(t, func(t *testing.T, p page) {
		t.Parallel()
		d, printed := newDesk(t), ""
		for i, b := range p.blocks {
			switch name := named.FindStringSubmatch(b.text); {
			case name != nil:
				d.write(name[1], b.text)
				if !slices.ContainsFunc(p.blocks[i+1:], func(b block) bool { return b.language == "sh" && strings.Contains(b.text, name[1]) }) {
					t.Errorf("no command uses %s", name[1])
				}
			case b.language == "yaml":
				t.Errorf("begin this with a comment that names its file, and use that in a command:\n%s", b.text)
			case b.language == "python":
				t.Run("python", func(t *testing.T) { d.run(t, testenv.Python(t, "gymnasium"), "-c", b.text) })
			case b.language == "output":
				if printed != "" && !strings.Contains(printed, b.text) {
					t.Errorf("the page shows\n%s\nbut the commands printed\n%s", b.text, printed)
				}
			case b.language == "sh":
				printed = ""
				for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", "")) {
					printed += d.command(line)
				}
			}
		}
		// A command within a sentence has placeholders, so only its words and flags are tried.
		for _, span := range p.spans() {
			if !strings.HasPrefix(span, "caliber ") {
				checkGoCommand(t, span)
			} else if words := strings.Fields(span)[1:]; len(words) > 0 {
				for i, word := range words {
					if word == "N" || word == "S" {
						words[i] = "1"
					}
				}
				d.run(t, "caliber", slices.Insert(words, 1, "--help")...)
			}
		}
	})
}

// checkGoCommand requires that what "go run" or "go test" names is in the source:
// the package, the benchmark or experiment, and a test that matches.
func checkGoCommand(t *testing.T, line string) {
	found := regexp.MustCompile(`\bgo (run|test|install)\b.*? (\./[\w/]+)((?: [a-z][\w.-]*(?: |$))?)`).FindStringSubmatch(line)
	if found == nil {
		return
	}
	source := sourceOf(filepath.Join(root, found[2]), "*.go")
	if source == "" {
		t.Errorf("%s: no such package", line)
	}
	if name := strings.TrimSpace(found[3]); name != "" && !strings.Contains(source, `"`+name+`"`) {
		t.Errorf("%s: the package has nothing named %s", line, name)
	}
	if tests := regexp.MustCompile(`-run (\w+)`).FindStringSubmatch(line); tests != nil && !regexp.MustCompile(`func Test\w*`+tests[1]).MatchString(source) {
		t.Errorf("%s: no test matches", line)
	}
}
