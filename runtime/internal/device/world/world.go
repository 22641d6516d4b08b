// Package world connects the processes of a job. Open MPI does that under the
// tag mpi, and package worldtest does it for goroutines.
package world

import "errors"

// ErrAborted is returned, where the process lives on, once any rank has called [World.Abort].
var ErrAborted = errors.New("another rank failed")

// A World is one rank's link to the others. Every member of a group must make
// that group's calls in the same order. Any goroutine may call, one at a time;
// only Abort may be called during another call.
type World interface {
	Group
	// Split returns the world of the ranks that give the same color, which is at
	// least 0, in the order of their ranks. It blocks until all have called it.
	Split(color int) (World, error)
	// Local returns this rank's index among the ranks of its machine, and their number.
	Local() (rank, size int)
	// BroadcastBytes returns the data that root gave. What others give is ignored.
	BroadcastBytes(data []byte, root int) ([]byte, error)
	// AllGatherBytes returns what each rank gave, by rank. The lengths may differ.
	AllGatherBytes(data []byte) ([][]byte, error)
	// Abort ends every rank, with that exit status. Under MPI it does not return.
	Abort(status int)
}

// A Group is some ranks, numbered from 0. Its collectives return at once, and
// own their slices until the request is done. Two slices of a call must not
// overlap, except as it says. The same call gives the same bits every time.
type Group interface {
	Rank() int
	Size() int
	// AllReduce puts the sum of all ranks' src in dst, which may be src.
	AllReduce(dst, src []float32) Request
	// Reduce is AllReduce for root alone. The other ranks' dst is not used.
	Reduce(dst, src []float32, root int) Request
	// ReduceScatter splits that sum into Size equal runs, and puts the Rank-th in dst.
	ReduceScatter(dst, src []float32) Request
	// AllGather fills dst with each rank's src in turn. src may be its own run of dst.
	AllGather(dst, src []float32) Request
	// Broadcast overwrites data with the root's data.
	Broadcast(data []float32, root int) Request
}

// A Request is a collective under way. It must be waited for, exactly once.
type Request interface {
	// Poll lets it advance, and reports whether Wait would return at once.
	Poll() bool
	// Wait blocks until it is done.
	Wait() error
}
