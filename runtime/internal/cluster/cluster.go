// Package cluster describes where an experiment runs, and works out what falls
// to each rank: its rows of a batch, the variables that it owns, and its slices.
// All of it follows from the Params alone, so no process need be started.
package cluster

import (
	"slices"

	"github.com/lingo/lingo/registry"
)

// The values of master_dtype and slice_dtype.
const (
	Float32  = "float32"
	BFloat16 = "bfloat16"
)

func init() {
	registry.Register(Cluster{Evaler: Job{Name: "evaler"}, MasterDtype: Float32, SliceDtype: Float32})
	registry.Register(Job{Replicas: 1})
}

// Cluster lists an experiment's jobs, and says how variables are sharded among the workers.
type Cluster struct {
	registry.Node `doc:"Where the experiment runs."`
	Worker        Job               `param:"worker" doc:"The job that trains. Each replica has a batch of batch_size."`
	Evaler        Job               `param:"evaler,operational" doc:"With 1 replica, a process that evaluates the checkpoints beside training."`
	Mesh          map[string]int    `param:"mesh,operational" min:"1" doc:"Arranges the workers in named dimensions, whose sizes multiply to their number. The last in alphabetical order varies fastest."`
	Layout        map[string]string `param:"layout,operational" doc:"Maps the name of a weight's dimension, such as in, out or vocab, to the dimension of the mesh that it is sharded over."`
	MasterDtype   string            `param:"master_dtype" choices:"float32,bfloat16" doc:"The precision of sharded variables in checkpoints."`
	SliceDtype    string            `param:"slice_dtype" affects:"precision" choices:"float32,bfloat16" doc:"The precision in which ranks exchange and read sharded variables, regardless of master_dtype. Updates go to float32 slices."`
}

// Validate refuses jobs and layouts that no run could honour.
func (c *Cluster) Validate() error {
	switch {
	case c.Worker.Replicas < 1:
		return c.Worker.Errorf("replicas", "got %d, want at least 1: the workers train", c.Worker.Replicas)
	case c.Evaler.Replicas > 1:
		return c.Evaler.Errorf("replicas", "got %d, want 0 or 1: one process follows the checkpoints", c.Evaler.Replicas)
	case c.Evaler.Targets != "":
		return c.Evaler.Errorf("targets", "the evaler runs on the machine of the first worker; leave this empty")
	case c.Evaler.AllowTF32:
		return c.Evaler.Errorf("allow_tf32", "the evaler computes as the workers do; set worker.allow_tf32")
	case (len(c.Layout) == 0 || c.Size() == 1) && c.MasterDtype == BFloat16:
		return c.Errorf("master_dtype", "applies to sharded variables, and there are none; set mesh and layout")
	case (len(c.Layout) == 0 || c.Size() == 1) && c.SliceDtype == BFloat16:
		return c.Errorf("slice_dtype", "applies to sharded variables, and there are none; set mesh and layout")
	}
	return c.validateMesh()
}

// Size returns the number of ranks that train. Each computes one split of a batch.
func (c *Cluster) Size() int { return max(c.Worker.Replicas, 1) }

// TotalBatch returns the rows that all ranks together take in a step.
func (c *Cluster) TotalBatch(perReplica int) int { return perReplica * c.Size() }

// HasEvaler reports whether evaluation has a process of its own.
func (c *Cluster) HasEvaler() bool { return c.Evaler.Replicas > 0 }

// Rows returns a rank's run of the rows of a batch. The first total % size ranks
// have one more than the others, which have none if total is less than size.
func Rows(total, rank, size int) (first, count int) {
	count, extra := total/size, total%size
	first = rank*count + min(rank, extra)
	if rank < extra {
		count++
	}
	return first, count
}

// A Placer gives each variable to the rank that has the fewest bytes so far.
type Placer struct{ loads []int64 }

// NewPlacer returns a Placer for that many ranks.
func NewPlacer(size int) *Placer { return &Placer{make([]int64, size)} }

// Place returns the owner of the next variable. A tie goes to the lowest rank.
func (p *Placer) Place(bytes int64) (rank int) {
	rank = slices.Index(p.loads, slices.Min(p.loads))
	p.loads[rank] += bytes
	return rank
}
