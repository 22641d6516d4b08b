package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

const trainShort = "train short.star --logdir run --device cpu --threads 1 --format json"

// succeed runs lingo in dir, and returns what it printed.
func succeed(t *testing.T, dir, args string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.Command("lingo", strings.Fields(args)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("lingo %s: %v\n%s", args, err, &stderr)
	}
	return outcome{0, stdout.String(), stderr.String()}
}

// bits returns the files of a project, without what a clock has a part in.
func bits(t *testing.T, dir string) tree {
	t.Helper()
	files := tree{}
	for name, content := range readTree(t, dir) {
		switch {
		case strings.Contains(name, "tfevents"):
			files["bytes of events"] += strings.Repeat("x", len(content))
		case strings.HasSuffix(name, ".safetensors"):
			files[name] = content
		default:
			files[name] = timeless(content)
		}
	}
	return files
}

// A fault gets the file operations from the chosen one on, counted from 0.
var faults = map[string]func(n int, op *fileOp){
	"a kill":    func(_ int, op *fileOp) { op.kill = true },
	"a failure": func(_ int, op *fileOp) { op.errno, op.last = unix.EIO, true },
	// Half of the chosen write fits, and none after it.
	"a full disk": func(n int, op *fileOp) {
		if op.is(unix.SYS_WRITE) && n == 0 {
			op.regs.Rdx /= 2
		} else if op.is(unix.SYS_WRITE) {
			op.errno = unix.ENOSPC
		}
	},
}

func TestAFaultAtEveryFileOperationLosesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		before, train string
		faults        []string
	}{
		"followed":  {"", trainShort, []string{"a kill", "a failure", "a full disk"}},
		"continued": {trainShort + " --arg follow=False --arg steps=2", trainShort + " --arg follow=False --arg steps=3", []string{"a kill"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, project := t.TempDir(), shortProject(t)
			if project.writeTo(t, dir); c.before != "" {
				succeed(t, dir, c.before)
				project = readTree(t, dir)
			}
			var (
				ops    []fileOp
				states []string // of the files, before each
			)
			unbroken := traced(t, dir, c.train, func(op *fileOp) { ops, states = append(ops, *op), append(states, fmt.Sprint(bits(t, dir))) })
			want := bits(t, dir)
			delete(want, "run/run.json") // it lists the commands
			if unbroken.status != 0 || len(ops) < 100 || ops[0].path != "run" {
				t.Fatalf("got %+v, after %d operations", unbroken, len(ops))
			}
			recovered := map[string]bool{} // the same files recover in the same way
			for at := range ops {
				for _, kind := range c.faults {
					// After an operation that changed no file, a kill is the same as before it.
					if kind == "a full disk" && !ops[at].is(unix.SYS_WRITE) || kind == "a kill" && at > 0 && states[at] == states[at-1] {
						continue
					}
					project.writeTo(t, dir)
					n := -at
					broken := traced(t, dir, c.train, func(op *fileOp) {
						if n++; n > 0 {
							faults[kind](n-1, op)
						}
					})
					where := fmt.Sprintf("%s at operation %d (%v)", kind, at, &ops[at])
					switch {
					case n <= 0 || kind == "a kill" && broken.status != -1:
						t.Fatalf("%s never came: %+v", where, broken)
					case crash.MatchString(broken.stderr), broken.status > 0 && !strings.Contains(broken.stderr, "run"),
						broken.status == 0 && timeless(broken.stdout) != timeless(unbroken.stdout):
						t.Errorf("%s gave %+v", where, broken)
					}
					left := fmt.Sprint(bits(t, dir))
					if recovered[left] {
						continue
					}
					recovered[left] = true
					again := succeed(t, dir, c.train)
					got := bits(t, dir)
					delete(got, "run/run.json")
					if diff := cmp.Diff(want, got); diff != "" || timeless(again.stdout) != timeless(unbroken.stdout) || strings.Contains(again.stderr, "warning") {
						t.Fatalf("after %s, the same command gave %+v and these files (-unbroken +got):\n%s", where, again, diff)
					}
				}
			}
			t.Logf("%d operations, which left the folder in %d states", len(ops), len(recovered))
		})
	}
}

func TestTrainingOnTheFileSystemsOfClusters(t *testing.T) {
	refuse := func(call uint64, errno syscall.Errno) func(*fileOp) {
		return func(op *fileOp) {
			if op.is(call) {
				op.errno = errno
			}
		}
	}
	for name, c := range map[string]struct {
		fileSystem func(*fileOp)
		warnings   int
	}{
		// By flock(2), an exclusive lock there needs a file that is open for writing.
		"NFS": {func(op *fileOp) {
			link, err := os.Lstat(fmt.Sprintf("/proc/%d/fd/%d", op.thread, op.regs.Rdi))
			if op.is(unix.SYS_FLOCK) && op.regs.Rsi&unix.LOCK_EX != 0 && (err != nil || link.Mode()&0o200 == 0) {
				op.errno = unix.EBADF
			}
		}, 0},
		"NFS without its lock daemon": {refuse(unix.SYS_FLOCK, unix.ENOLCK), 1},
		"Lustre without flock":        {refuse(unix.SYS_FLOCK, unix.ENOSYS), 1},
		"FUSE without fsync":          {refuse(unix.SYS_FSYNC, unix.EINVAL), 0},
	} {
		dir := t.TempDir()
		shortProject(t).writeTo(t, dir)
		got := traced(t, dir, trainShort, c.fileSystem)
		saved, _ := filepath.Glob(filepath.Join(dir, "run/checkpoints/*"))
		if got.status != 0 || len(saved) != 2 || strings.Count(got.stderr, "warning") != c.warnings || strings.Count(got.stderr, "run cannot be locked") != c.warnings {
			t.Errorf("%s: got %+v and %v, want two checkpoints and %d warnings", name, got, saved, c.warnings)
		}
	}
}
