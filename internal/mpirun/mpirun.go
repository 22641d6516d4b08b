// Package mpirun starts the ranks of a job through Open MPI's launcher, and lets
// a process find out whether it is one.
package mpirun

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// reminder is how often ranks are asked to stop, since one that is still starting cannot hear.
const reminder = 500 * time.Millisecond

// A Job is one command, run once for each of Hosts.
type Job struct {
	Command        []string
	Hosts          []string // by rank; "" is this machine
	Stdout, Stderr io.Writer
}

// Run runs the job, and returns its exit status. When ctx ends, the ranks are
// asked to stop: see [UntilStopped]. If this process dies, they are killed.
func (j Job) Run(ctx context.Context) (int, error) {
	launcher, err := exec.LookPath("mpirun")
	if err != nil {
		return 0, errors.New("there is no mpirun on the path; install Open MPI, which is openmpi-bin in Debian")
	}
	if err := j.reach(ctx); err != nil {
		return 0, err
	}
	cmd := exec.Command(launcher, j.args(os.Environ(), os.Geteuid() == 0)...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), ofAnotherJob), startedHere+"=1")
	cmd.Stdout, cmd.SysProcAttr = lenient{j.Stdout}, detached()
	said, err := cmd.StderrPipe()
	if err != nil {
		return 0, err
	}
	runtime.LockOSThread() // the signal for a parent's death comes when this thread ends
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() {
		for cmd.Process.Signal(stopSignal) == nil {
			time.Sleep(reminder)
		}
	})()
	relay(j.Stderr, said)
	err = cmd.Wait()
	exit, ok := errors.AsType[*exec.ExitError](err)
	switch {
	case ok && exit.Exited():
		return exit.ExitCode(), nil
	case ok && ctx.Err() != nil:
		return 0, ctx.Err() // it was not yet ready to pass the signal on
	case err != nil:
		return 0, fmt.Errorf("mpirun: %w", err)
	}
	return 0, nil
}

// ofAnotherJob reports whether a variable would tie mpirun to the PMIx job of the shell
// that it is started from, as srun --pty makes one. Settings of PMIx stay.
func ofAnotherJob(variable string) bool {
	name, isPMIx := strings.CutPrefix(variable, "PMIX_")
	return isPMIx && os.Getenv("PMIX_RANK") != "" && !strings.HasPrefix(name, "MCA_") && !strings.HasPrefix(name, "INSTALL_PREFIX=")
}

// passedOn has the beginnings of the variables that ranks on other machines get
// too. Those on this one inherit all, and mpirun passes on its own.
var passedOn = []string{"LINGO_", "CUDA_", "NCCL_", "PATH=", "LD_LIBRARY_PATH=", "GOGC=", "GOMEMLIMIT=", "GODEBUG="}

func (j Job) args(environ []string, root bool) []string {
	// By default mpirun binds a rank to one core, where it could not use threads.
	args := []string{"--oversubscribe", "--bind-to", "none", "--stdin", "none"}
	if root {
		args = append(args, "--allow-run-as-root")
	}
	exports := []string{"-x", startedHere}
	for _, variable := range environ {
		if slices.ContainsFunc(passedOn, func(prefix string) bool { return strings.HasPrefix(variable, prefix) }) {
			name, _, _ := strings.Cut(variable, "=")
			exports = append(exports, "-x", name)
		}
	}
	// Consecutive ranks on one host get a section of their own, which keeps their order.
	for first, end := 0, 0; first < len(j.Hosts); first = end {
		host := j.Hosts[first]
		for end < len(j.Hosts) && j.Hosts[end] == host {
			end++
		}
		if first > 0 {
			args = append(args, ":")
		}
		n := strconv.Itoa(end - first)
		if args = append(args, "-n", n); host != "" {
			args = append(args, "--host", host+":"+n)
		}
		args = slices.Concat(args, exports, j.Command)
	}
	return args
}

// redundant marks the notices of mpirun's that only repeat what a rank has said.
var redundant = []string{"non-zero exit code", "exited with non-zero status", "MPI_ABORT was invoked"}

// relay copies lines, but for redundant notices. mpirun puts a notice between two rules.
func relay(w io.Writer, r io.Reader) {
	notice := ""
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadString('\n')
		rule := strings.HasPrefix(line, strings.Repeat("-", 50))
		switch {
		case err != nil:
			fmt.Fprint(w, notice, line)
			return
		case strings.HasPrefix(line, "mpirun: Forwarding signal"):
		case notice == "" && !rule:
			fmt.Fprint(w, line)
		case notice == "" || !rule:
			notice += line
		default:
			if !slices.ContainsFunc(redundant, func(mark string) bool { return strings.Contains(notice, mark) }) {
				fmt.Fprint(w, notice, line)
			}
			notice = ""
		}
	}
}

// lenient drops what cannot be written, so that the job outlives its reader.
type lenient struct{ io.Writer }

func (l lenient) Write(p []byte) (int, error) {
	fmt.Fprintf(l.Writer, "%s", p)
	return len(p), nil
}
