package mpirun

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"strconv"
)

// startedHere is the variable that [Job.Run] sets for its ranks.
const startedHere = "LINGO_STARTED_RANKS"

// A Place is what its launcher tells a process before MPI starts.
type Place struct {
	Rank, Size int
	Own        bool // it was [Job.Run], and not the user, that called the launcher
	ByMpirun   bool // and not by srun, which gives a place even to an interactive shell
}

// Launched returns the place of this process, if mpirun or srun --mpi=pmix started it.
func Launched() (Place, bool) {
	rank, err := strconv.Atoi(cmp.Or(os.Getenv("OMPI_COMM_WORLD_RANK"), os.Getenv("PMIX_RANK")))
	size, _ := strconv.Atoi(cmp.Or(os.Getenv("OMPI_COMM_WORLD_SIZE"), os.Getenv("SLURM_STEP_NUM_TASKS")))
	return Place{rank, size, os.Getenv(startedHere) != "", os.Getenv("OMPI_COMM_WORLD_SIZE") != ""}, err == nil && size > 0
}

// LoneTask reports whether this is one of several tasks that srun has not connected.
func LoneTask() bool {
	tasks, _ := strconv.Atoi(os.Getenv("SLURM_STEP_NUM_TASKS"))
	_, connected := Launched()
	return tasks > 1 && !connected
}

// UntilStopped returns a context that ends when the ranks are asked to stop. That
// is by SIGUSR1, which mpirun passes on; after SIGINT it would give them only a second.
func UntilStopped(parent context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(parent, stopSignal)
}
