// Package shard divides a step among ranks. It says where each variable is
// kept, and adds to a rank's graph the collectives that make all ranks together
// do what one process does with their total batch.
package shard

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

const floatBytes = 4

// NoOwner is the Owner of a variable that no single rank updates.
const NoOwner = -1

// A VariablePlacement says which ranks keep a variable. Every rank has all of it, unless a field says otherwise.
type VariablePlacement struct {
	Shape    ir.Shape          // in a checkpoint
	Owner    int               // the rank that updates it
	Private  bool              // only the owner has it
	Sharding *cluster.Sharding // if set, each rank has a slice
	Carried  bool              // each rank has an equal run of the first axis
	Optional bool              // a checkpoint may lack it
	Weight   bool              // it is a weight, not the average or the optimizer state of one
}

// A Placement says where each variable of a model is kept. It is the same on every rank.
type Placement struct {
	Variables map[string]VariablePlacement // by path
	Buckets   BucketSizes                  // those for MPI, unless they are changed

	cluster *cluster.Cluster
	sharded bool // some variable is sharded
}

// Place shards each variable of one process's steps, or else gives it an owner,
// in their order.
func Place(c *cluster.Cluster, variables []*ir.Variable) (*Placement, error) {
	var dims []string
	for _, v := range variables {
		dims = append(dims, v.Dims...)
	}
	if err := c.CheckDims(dims); err != nil {
		return nil, err
	}
	trained := map[string]bool{}
	for _, v := range variables {
		trained[v.Path] = trained[v.Path] || len(v.Learners) > 0
	}
	p, placer := &Placement{Variables: map[string]VariablePlacement{}, Buckets: mpiBuckets, cluster: c}, cluster.NewPlacer(c.Size())
	for _, v := range variables {
		if _, placed := p.Variables[v.Path]; placed || v.Transient {
			continue
		}
		sharding, err := c.Shard(v.Path, v.Shape, v.Dims)
		if err != nil {
			return nil, err
		}
		placement := VariablePlacement{Shape: slices.Clone(v.Shape), Owner: NoOwner, Sharding: sharding, Carried: v.Role == ir.RoleCarried, Optional: v.Optional, Weight: v.Dims != nil}
		switch {
		case sharding != nil:
			p.sharded = true
		case placement.Carried && len(v.Shape) == 0:
			placement.Shape = ir.Shape{c.Size()}
		case placement.Carried:
			placement.Shape[0] = c.TotalBatch(v.Shape[0])
		case trained[v.Path]:
			placement.Owner = placer.Place(floatBytes * int64(v.Shape.Size()))
		}
		p.Variables[v.Path] = placement
	}
	p.placeFollowers(variables)
	return p, nil
}

// placeFollowers keeps averages and optimizer state with their parameters.
func (p *Placement) placeFollowers(variables []*ir.Variable) {
	for _, v := range variables {
		if v.Of == nil {
			continue
		}
		placement := p.Variables[v.Path]
		switch parameter := p.Variables[v.Of.Path]; {
		case parameter.Sharding != nil && v.Shape.Equal(parameter.Shape): // Of any other state, each rank has all.
			placement.Sharding = parameter.Sharding
		case parameter.Sharding == nil && v.Role == ir.RoleOptimizer:
			placement.Owner, placement.Private = parameter.Owner, true
		}
		p.Variables[v.Path] = placement
	}
}
