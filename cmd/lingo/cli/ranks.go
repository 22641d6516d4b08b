package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/mpirun"
	"github.com/lingo/lingo/internal/sibling"
	"github.com/lingo/lingo/runtime"
)

const howToBuildMPI = "build it with mpi/build in lingo's source, as docs/clusters.md describes"

// findMPI returns the build that ranks run.
func findMPI(cmd *cobra.Command) (*sibling.Program, error) {
	mpi, err := sibling.Find(cmd.Context(), "mpi")
	if err == nil {
		err = checkVersion(cmd, mpi)
	}
	if err != nil {
		return nil, usageError{fmt.Errorf("training in several processes needs the build with MPI, but %w; %s", err, howToBuildMPI)}
	}
	return mpi, nil
}

// startRanks has mpirun run this command once for each worker.
func startRanks(cmd *cobra.Command, e *runtime.Experiment) error {
	hosts, err := e.Hosts()
	if err != nil {
		return err
	}
	if mpirun.LoneTask() {
		return usageError{errors.New("srun has not connected its tasks; give it --mpi=pmix")}
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if !runtime.MPIBuild {
		mpi, err := findMPI(cmd)
		if err != nil {
			return err
		}
		program = mpi.Path
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	job := mpirun.Job{Command: append([]string{program}, os.Args[1:]...), Hosts: hosts, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}
	switch status, err := job.Run(ctx); {
	case err != nil || status == 0:
		return err
	case status == exitFailed || status == exitUsage || status == exitInterrupted:
		return reported(status)
	default:
		return fmt.Errorf("a rank died (mpirun's status is %d); the same command resumes from the newest checkpoint", status)
	}
}

// A training trains in this process, whether alone or as a rank.
type training func(context.Context, *runtime.Experiment) error

// beRank trains as one of the processes that a launcher has started.
func (f *experimentFlags) beRank(cmd *cobra.Command, path string, place mpirun.Place, opts *runtime.RunOptions, train training) error {
	ctx, stop := mpirun.UntilStopped(cmd.Context())
	defer stop()
	if place.Size == 1 {
		e, err := f.openToRun(cmd, path, opts)
		if err != nil {
			return err
		}
		switch err := e.CheckRanks(1); {
		case err == nil:
			return train(ctx, e)
		case place.ByMpirun:
			return err
		}
		return startRanks(cmd, e)
	}
	if !runtime.MPIBuild {
		err := handOverToMPI(cmd)
		if place.Rank > 0 {
			time.Sleep(runtime.Patience(place.Rank)) // rank 0 most likely has the same to say, and ends the job
		}
		return err
	}
	rank, err := runtime.Join()
	if err != nil {
		return err
	}
	if opts.World = rank.World; opts.Threads == 0 {
		opts.Threads = rank.Threads
	}
	if !runtime.GPUBuild {
		opts.NoGPU = errors.New("this build with MPI has no GPU support; build it with mpi/build --gpu")
	}
	log := cmd.ErrOrStderr()
	if place.Own || place.Rank > 0 { // what the config prints has been shown
		log = io.Discard
	}
	e, err := runtime.Open(path, f.options(log))
	if err == nil {
		err = e.CheckRanks(place.Size)
	}
	if err == nil {
		err = train(ctx, e)
	}
	return reported(rank.Leave(err, func(err error) int { return report(cmd.ErrOrStderr(), err) }))
}

// handOverToMPI replaces this process with the MPI build, or returns why it cannot.
func handOverToMPI(cmd *cobra.Command) error {
	mpi, err := findMPI(cmd)
	if err != nil {
		return err
	}
	return mpi.Exec()
}
