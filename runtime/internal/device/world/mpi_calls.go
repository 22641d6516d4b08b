//go:build mpi

package world

/*
#cgo pkg-config: ompi-c
#include <mpi.h>
#include <sched.h>

// These hide what cgo cannot name: MPI's macros.
static MPI_Comm everyone(void) { return MPI_COMM_WORLD; }
static MPI_Datatype type_of(int floats) { return floats ? MPI_FLOAT : MPI_BYTE; }

static int all_reduce(void *dst, void *src, int n, MPI_Comm c, MPI_Request *r) {
	return MPI_Iallreduce(src == dst ? MPI_IN_PLACE : src, dst, n, MPI_FLOAT, MPI_SUM, c, r);
}
static int reduce(void *dst, void *src, int n, int root, MPI_Comm c, MPI_Request *r) {
	return MPI_Ireduce(src == dst ? MPI_IN_PLACE : src, dst, n, MPI_FLOAT, MPI_SUM, root, c, r);
}
static int all_gather(void *dst, int n, int floats, MPI_Comm c, MPI_Request *r) {
	return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, dst, n, type_of(floats), c, r);
}
static int broadcast(void *data, int n, int floats, int root, MPI_Comm c, MPI_Request *r) {
	return MPI_Ibcast(data, n, type_of(floats), root, c, r);
}
static int test_all(int n, MPI_Request *r, int *done) { return MPI_Testall(n, r, done, MPI_STATUSES_IGNORE); }
static int split_by_machine(MPI_Comm c, MPI_Comm *local) {
	return MPI_Comm_split_type(c, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, local);
}
static int return_errors(void) { return MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN); }
*/
import "C"

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"unsafe"
)

// MPI reports whether this program was built with the tag mpi.
const MPI = true

type (
	communicator = C.MPI_Comm
	handle       = C.MPI_Request
)

// serial is held for every call, as MPI_THREAD_SERIALIZED demands. Nothing but
// a split blocks while it holds it.
var serial sync.Mutex

func check(code C.int) error {
	if code == C.MPI_SUCCESS {
		return nil
	}
	var text [C.MPI_MAX_ERROR_STRING]C.char
	var n C.int
	C.MPI_Error_string(code, &text[0], &n)
	return errors.New("MPI: " + C.GoStringN(&text[0], n))
}

// Join returns the world of all the processes that were launched with this one.
// It may be called once. Every rank must call leave, last of all, unless one aborts.
func Join() (all World, leave func(), err error) {
	started, finish, finished := make(chan error), make(chan struct{}), make(chan struct{})
	go func() {
		runtime.LockOSThread() // the thread that starts MPI must be the one to end it
		started <- initialize()
		<-finish
		serial.Lock()
		defer serial.Unlock()
		C.MPI_Finalize()
		close(finished)
	}()
	if err := <-started; err != nil {
		return nil, nil, err
	}
	serial.Lock()
	defer serial.Unlock()
	all, err = describe(C.everyone())
	return all, func() { close(finish); <-finished }, err
}

func initialize() error {
	var level C.int
	if err := check(C.MPI_Init_thread(nil, nil, C.MPI_THREAD_SERIALIZED, &level)); err != nil {
		return err
	}
	if level < C.MPI_THREAD_SERIALIZED {
		return errors.New("this MPI was built without support for threads")
	}
	return check(C.return_errors())
}

func describe(c communicator) (World, error) {
	local := new(communicator)
	if err := check(C.split_by_machine(c, local)); err != nil {
		return nil, err
	}
	w := &mpiWorld{comm: c, most: mostPerCall}
	w.rank, w.size = place(c)
	w.localRank, w.localSize = place(*local)
	return w, check(C.MPI_Comm_free(local))
}

func place(c communicator) (rank, size int) {
	var r, n C.int
	C.MPI_Comm_rank(c, &r)
	C.MPI_Comm_size(c, &n)
	return int(r), int(n)
}

func (w *mpiWorld) Split(color int) (World, error) {
	serial.Lock()
	defer serial.Unlock()
	part := new(communicator)
	if err := check(C.MPI_Comm_split(w.comm, C.int(color), C.int(w.rank), part)); err != nil {
		return nil, err
	}
	return describe(*part)
}

func (w *mpiWorld) Abort(status int) {
	if serial.TryLock() {
		C.MPI_Abort(C.everyone(), C.int(status))
	}
	os.Exit(status) // which a launcher also takes for the end of the job
}

// isFloat tells the two kinds of element apart, for type_of.
func isFloat[T element]() C.int {
	var x T
	return C.int(unsafe.Sizeof(x) / 4)
}

// pinned returns the address of data, which MPI may keep until r is done.
func pinned[T element](r *request, data []T) unsafe.Pointer {
	if len(data) == 0 {
		return nil
	}
	r.pins.Pin(&data[0])
	return unsafe.Pointer(&data[0])
}

// started notes the outcome of a call that has set r.newest.
func (r *request) started(code C.int) {
	if err := check(code); err != nil {
		r.err = err
		return
	}
	r.handles = append(r.handles, *r.newest)
}

func startAllReduce(r *request, dst, src []float32) {
	r.started(C.all_reduce(pinned(r, dst), pinned(r, src), C.int(len(src)), r.world.comm, r.newest))
}

func startReduce(r *request, dst, src []float32, root int) {
	r.started(C.reduce(pinned(r, dst), pinned(r, src), C.int(len(src)), C.int(root), r.world.comm, r.newest))
}

func startAllGather[T element](r *request, data []T) {
	r.started(C.all_gather(pinned(r, data), C.int(len(data)/r.world.size), isFloat[T](), r.world.comm, r.newest))
}

func startBroadcast[T element](r *request, data []T, root int) {
	r.started(C.broadcast(pinned(r, data), C.int(len(data)), isFloat[T](), C.int(root), r.world.comm, r.newest))
}

// done is guarded by serial. As a local it would be allocated at every poll.
var done C.int

func (r *request) Poll() bool {
	if len(r.handles) == 0 || r.err != nil {
		return true
	}
	serial.Lock()
	defer serial.Unlock()
	if r.err = check(C.test_all(C.int(len(r.handles)), &r.handles[0], &done)); done != 0 {
		r.handles = r.handles[:0]
	}
	return done != 0 || r.err != nil
}

// yield offers the core to a rank that shares it.
func yield() { C.sched_yield() }
