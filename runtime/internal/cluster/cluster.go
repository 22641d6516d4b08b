// Package cluster describes where an experiment runs.
package cluster

import "github.com/lingo/lingo/registry"

func init() {
	registry.Register(Cluster{})
	registry.Register(Job{Replicas: 1})
}

// Cluster lists an experiment's jobs.
type Cluster struct {
	registry.Node `doc:"Where the experiment runs."`
	Worker        Job `param:"worker" doc:"The job that trains."`
}

// Job is a set of like processes.
type Job struct {
	registry.Node  `doc:"A set of like processes."`
	Replicas       int  `param:"replicas" min:"1" doc:"Processes in the job. This build runs one."`
	GPUsPerReplica int  `param:"gpus_per_replica,operational" min:"0" doc:"GPUs for each process: 1 demands one, and 0 leaves the choice to --device."`
	AllowTF32      bool `param:"allow_tf32,operational" doc:"Lets a GPU round the factors of matrix products to TF32, which has 10 bits of mantissa. The CPU ignores it."`
}

// Validate refuses what one process on one device cannot honour.
func (j *Job) Validate() error {
	switch {
	case j.Replicas > 1:
		return j.Errorf("replicas", "got %d, want 1: lingo trains in one process; use --threads for more cores", j.Replicas)
	case j.GPUsPerReplica > 1:
		return j.Errorf("gpus_per_replica", "got %d, want 0 or 1: lingo trains on one GPU", j.GPUsPerReplica)
	}
	return nil
}
