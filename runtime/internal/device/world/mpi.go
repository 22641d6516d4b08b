//go:build mpi

package world

import (
	"encoding/binary"
	"runtime"
	"slices"
	"time"
)

const (
	// mostPerCall keeps counts, and even sizes in bytes, within MPI's 32-bit ints.
	mostPerCall = 1 << 28
	// An exchange of bytes may wait long for a rank that reads or writes files.
	// After patience, it sleeps for a nap between polls.
	patience = 5 * time.Millisecond
	nap      = 500 * time.Microsecond
)

type element interface{ byte | float32 }

type mpiWorld struct {
	comm                 communicator
	rank, size           int
	localRank, localSize int
	most                 int        // elements in one call of MPI
	spare                []*request // so that a step allocates nothing
}

// A request is the calls of MPI that make up one collective.
type request struct {
	world   *mpiWorld
	handles []handle
	newest  *handle
	pins    runtime.Pinner
	err     error
}

func (w *mpiWorld) Rank() int               { return w.rank }
func (w *mpiWorld) Size() int               { return w.size }
func (w *mpiWorld) Local() (rank, size int) { return w.localRank, w.localSize }

// begin returns a request with the calls that start makes.
func (w *mpiWorld) begin(start func(*request)) *request {
	serial.Lock()
	defer serial.Unlock()
	if len(w.spare) == 0 {
		w.spare = append(w.spare, &request{world: w, newest: new(handle)})
	}
	r := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	start(r)
	return r
}

func (r *request) Wait() error {
	for !r.Poll() {
		yield()
	}
	r.pins.Unpin()
	if r.err != nil {
		return r.err
	}
	r.world.spare = append(r.world.spare, r)
	return nil
}

// waitIdly is Wait for what may take long, and need not end promptly.
func (r *request) waitIdly() error {
	for start := time.Now(); !r.Poll(); yield() {
		if time.Since(start) > patience {
			time.Sleep(nap)
		}
	}
	return r.Wait()
}

// piece returns what one call takes of data, from i on.
func piece[T element](r *request, data []T, i int) []T {
	return data[min(i, len(data)):min(i+r.world.most, len(data))]
}

func reduce(r *request, dst, src []float32, root int) {
	if root != r.world.rank {
		dst = nil
	}
	for i := 0; i < len(src); i += r.world.most {
		startReduce(r, piece(r, dst, i), piece(r, src, i), root)
	}
}

func broadcast[T element](r *request, data []T, root int) {
	for i := 0; i < len(data); i += r.world.most {
		startBroadcast(r, piece(r, data, i), root)
	}
}

func allGather[T element](r *request, dst, src []T) {
	n := len(src)
	if n == 0 {
		return
	}
	if own := dst[r.world.rank*n:]; &own[0] != &src[0] {
		copy(own, src)
	}
	if len(dst) <= r.world.most {
		startAllGather(r, dst)
		return
	}
	for root := range r.world.size {
		broadcast(r, dst[root*n:][:n], root)
	}
}

func (w *mpiWorld) AllReduce(dst, src []float32) Request {
	return w.begin(func(r *request) {
		for i := 0; i < len(src); i += w.most {
			startAllReduce(r, piece(r, dst, i), piece(r, src, i))
		}
	})
}

func (w *mpiWorld) Reduce(dst, src []float32, root int) Request {
	return w.begin(func(r *request) { reduce(r, dst, src, root) })
}

// ReduceScatter reduces each run to its rank. MPI's own would pass all through rank 0.
func (w *mpiWorld) ReduceScatter(dst, src []float32) Request {
	return w.begin(func(r *request) {
		for root := range w.size {
			reduce(r, dst, src[root*len(dst):][:len(dst)], root)
		}
	})
}

func (w *mpiWorld) AllGather(dst, src []float32) Request {
	return w.begin(func(r *request) { allGather(r, dst, src) })
}

func (w *mpiWorld) Broadcast(data []float32, root int) Request {
	return w.begin(func(r *request) { broadcast(r, data, root) })
}

// lengths returns the n that each rank gave.
func (w *mpiWorld) lengths(n int) ([]int, error) {
	const width = 8
	all, own := make([]byte, width*w.size), binary.LittleEndian.AppendUint64(nil, uint64(n))
	if err := w.begin(func(r *request) { allGather(r, all, own) }).waitIdly(); err != nil {
		return nil, err
	}
	lengths := make([]int, w.size)
	for i := range lengths {
		lengths[i] = int(binary.LittleEndian.Uint64(all[width*i:]))
	}
	return lengths, nil
}

func (w *mpiWorld) BroadcastBytes(data []byte, root int) ([]byte, error) {
	lengths, err := w.lengths(len(data))
	if err != nil {
		return nil, err
	}
	if w.rank != root {
		data = make([]byte, lengths[root])
	}
	return data, w.begin(func(r *request) { broadcast(r, data, root) }).Wait()
}

func (w *mpiWorld) AllGatherBytes(data []byte) ([][]byte, error) {
	lengths, err := w.lengths(len(data))
	if err != nil {
		return nil, err
	}
	longest := slices.Max(lengths)
	padded, all := make([]byte, longest*w.size), make([][]byte, w.size)
	for i, n := range lengths {
		all[i] = padded[i*longest:][:n:n]
	}
	copy(all[w.rank], data)
	return all, w.begin(func(r *request) { allGather(r, padded, padded[w.rank*longest:][:longest]) }).Wait()
}
