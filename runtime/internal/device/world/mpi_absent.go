//go:build !mpi

package world

import "errors"

// MPI reports whether this program was built with the tag mpi.
const MPI = false

// Join fails, since there is no MPI to join through.
func Join() (all World, leave func(), err error) {
	return nil, nil, errors.New("this program was built without the tag mpi")
}
