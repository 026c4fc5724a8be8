// Release builds static archives of the caliber program into dist, with their
// checksums. Run it from the repository's root:
//
//	go run ./internal/release                # all six platforms
//	go run ./internal/release linux/arm64    # or some
//	go run ./internal/release -check         # only type-check the module for them
//
// One commit and one version of Go give the same bytes on any machine.
package main

import (
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	program = "./cmd/caliber"
	dist    = "dist"
)

const everyPlatform = "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64"

func main() {
	log.SetFlags(0)
	onlyCheck := flag.Bool("check", false, "type-check the module for the platforms, and build nothing")
	flag.Parse()
	var platforms []platform
	for name := range strings.FieldsSeq(cmp.Or(strings.Join(flag.Args(), " "), everyPlatform)) {
		goos, goarch, ok := strings.Cut(name, "/")
		if !ok {
			log.Fatalf("release: %s is not a platform such as %s", name, everyPlatform)
		}
		platforms = append(platforms, platform{goos, goarch})
	}
	job := release
	if *onlyCheck {
		job = check
	}
	if err := job(platforms); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(platforms []platform) error {
	manual, err := readManual()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dist, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, p := range platforms {
		name, archive, err := p.build(manual)
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		if err := os.WriteFile(filepath.Join(dist, name), archive, 0o666); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		log.Print(filepath.Join(dist, name))
	}
	return os.WriteFile(filepath.Join(dist, "SHA256SUMS"), sums, 0o666)
}

// readManual reads the tracked files that go beside the program.
func readManual() ([]file, error) {
	list, err := output(exec.Command("git", "ls-files", "LICENSE", "README.md", "CHANGELOG.md", "docs", "examples", "bench/sweeps", "python", ":!python/tests", ":!*.go"))
	if err != nil {
		return nil, err
	}
	var files []file
	for name := range strings.SplitSeq(list, "\n") {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("run this from the repository's root: %w", err)
		}
		files = append(files, file{name, 0o644, data})
	}
	return files, nil
}

type platform struct{ goos, goarch string }

func (p platform) String() string { return p.goos + "/" + p.goarch }

// run runs the go command, with none of the user's settings that would change
// the program.
func (p platform) run(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+p.goos, "GOARCH="+p.goarch, "CGO_ENABLED=0",
		"GOFLAGS=-trimpath -buildvcs=true", "GOAMD64=v1", "GOARM64=v8.0", "GOEXPERIMENT=", "GOFIPS140=off", "GOWORK=off")
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

// build returns the platform's archive and its name.
func (p platform) build(manual []file) (name string, archive []byte, err error) {
	executable, extension, pack := "caliber", ".tar.gz", packTar
	if p.goos == "windows" {
		executable, extension, pack = "caliber.exe", ".zip", packZip
	}
	scratch, err := os.MkdirTemp("", "release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, executable)
	if _, err := p.run("build", "-ldflags=-s -w", "-o", path, program); err != nil {
		return "", nil, err
	}
	binary, unread := os.ReadFile(path)
	version, date, unstamped := stamp(path)
	notices, unlicensed := p.notices()
	if err := cmp.Or(unread, unstamped, unlicensed); err != nil {
		return "", nil, err
	}
	name = fmt.Sprintf("caliber_%s_%s_%s", version, p.goos, p.goarch)
	archive, err = pack(name, date, append([]file{{executable, 0o755, binary}, {"NOTICES.txt", 0o644, notices}}, manual...))
	return name + extension, archive, err
}

// stamp returns the version and the commit's time that Go recorded in a program.
func stamp(path string) (version string, date time.Time, err error) {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return "", date, err
	}
	for _, s := range info.Settings {
		if s.Key == "vcs.time" {
			date, err = time.Parse(time.RFC3339, s.Value)
			return info.Main.Version, date, err
		}
	}
	return "", date, errors.New("the program records no commit; build it in a git clone")
}

// A file is a member of an archive.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}
