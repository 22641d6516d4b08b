//go:build mpi

package world

// LimitCalls has w treat more than most elements as it does more than fit an int of MPI's.
func LimitCalls(w World, most int) { w.(*mpiWorld).most = most }
