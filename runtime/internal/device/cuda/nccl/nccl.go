//go:build gpu && nccl

package nccl

/*
#include <nccl.h>
#include <stdint.h>

// The header gives each pointer its type, so the compiler checks every call.
typedef struct {
	__typeof__(ncclGetErrorString) *describe;
	__typeof__(ncclGetUniqueId) *new_id;
	__typeof__(ncclCommInitRank) *init;
	__typeof__(ncclCommDestroy) *destroy;
	__typeof__(ncclCommAbort) *abort;
	__typeof__(ncclCommGetAsyncError) *async_error;
	__typeof__(ncclAllReduce) *all_reduce;
	__typeof__(ncclReduce) *reduce;
	__typeof__(ncclBroadcast) *broadcast;
	__typeof__(ncclAllGather) *all_gather;
	__typeof__(ncclReduceScatter) *reduce_scatter;
} api;

static const char *describe(api f, ncclResult_t result) { return f.describe(result); }
static ncclResult_t new_id(api f, ncclUniqueId *id) { return f.new_id(id); }
static ncclResult_t init_rank(api f, ncclComm_t *c, int size, ncclUniqueId id, int rank) { return f.init(c, size, id, rank); }
static ncclResult_t destroy(api f, ncclComm_t c) { return f.destroy(c); }
static ncclResult_t abandon(api f, ncclComm_t c) { return f.abort(c); }

static ncclResult_t async_error(api f, ncclComm_t c) {
	ncclResult_t state = ncclSuccess, asked = f.async_error(c, &state);
	return asked != ncclSuccess ? asked : state;
}

static ncclResult_t all_reduce(api f, uintptr_t x, uintptr_t y, size_t n, ncclComm_t c, void *stream) {
	return f.all_reduce((void *)x, (void *)y, n, ncclFloat32, ncclSum, c, stream);
}

static ncclResult_t reduce(api f, uintptr_t x, uintptr_t y, size_t n, int root, ncclComm_t c, void *stream) {
	return f.reduce((void *)x, (void *)y, n, ncclFloat32, ncclSum, root, c, stream);
}

static ncclResult_t broadcast(api f, uintptr_t x, uintptr_t y, size_t n, int root, ncclComm_t c, void *stream) {
	return f.broadcast((void *)x, (void *)y, n, ncclFloat32, root, c, stream);
}

static ncclResult_t all_gather(api f, uintptr_t x, uintptr_t y, size_t sent, ncclComm_t c, void *stream) {
	return f.all_gather((void *)x, (void *)y, sent, ncclFloat32, c, stream);
}

static ncclResult_t reduce_scatter(api f, uintptr_t x, uintptr_t y, size_t received, ncclComm_t c, void *stream) {
	return f.reduce_scatter((void *)x, (void *)y, received, ncclFloat32, ncclSum, c, stream);
}
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cuda/dl"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
	"github.com/lingo/lingo/runtime/internal/device/world"
)

// A Library is a loaded NCCL.
type Library struct{ api C.api }

// Load loads an NCCL 2.
func Load(folders []string) (*Library, error) {
	l, err := dl.Find("nccl", folders, []int{2}, load)
	if err != nil {
		return nil, fmt.Errorf("several GPUs need NCCL, which is installed apart from CUDA's toolkit: %w", err)
	}
	return l, nil
}

func load(folder string, major int) (*Library, error) {
	so, err := dl.Open(folder, dl.File("nccl", major))
	if err != nil {
		return nil, err
	}
	l := &Library{C.api{
		describe:       so.Function("ncclGetErrorString"),
		new_id:         so.Function("ncclGetUniqueId"),
		init:           so.Function("ncclCommInitRank"),
		destroy:        so.Function("ncclCommDestroy"),
		abort:          so.Function("ncclCommAbort"),
		async_error:    so.Function("ncclCommGetAsyncError"),
		all_reduce:     so.Function("ncclAllReduce"),
		reduce:         so.Function("ncclReduce"),
		broadcast:      so.Function("ncclBroadcast"),
		all_gather:     so.Function("ncclAllGather"),
		reduce_scatter: so.Function("ncclReduceScatter"),
	}}
	return l, so.Err()
}

func (l *Library) check(call string, result C.ncclResult_t) error {
	if result == C.ncclSuccess {
		return nil
	}
	return fmt.Errorf("%s: %s", call, C.GoString(C.describe(l.api, result)))
}

// A Communicator links the GPUs of a group of ranks.
type Communicator struct {
	library *Library
	comm    C.ncclComm_t
}

// Connect returns a communicator, which must be closed, once all of the group have called it.
func (l *Library) Connect(group world.Group) (*Communicator, error) {
	id, err := l.shareID(group)
	if err != nil {
		return nil, err
	}
	var comm C.ncclComm_t
	result := C.init_rank(l.api, &comm, C.int(group.Size()), id, C.int(group.Rank())) //nolint:gocritic // it flags what cgo generates
	if err := l.check("ncclCommInitRank", result); err != nil {
		return nil, fmt.Errorf("%w; each rank needs a GPU of its own, and NCCL_DEBUG=WARN says more", err)
	}
	return &Communicator{l, comm}, nil
}

// shareID gives all of the group an ID that its first rank makes.
func (l *Library) shareID(group world.Group) (C.ncclUniqueId, error) {
	var (
		id      C.ncclUniqueId
		err     error
		message = make([]float32, 1+len(id.internal)) // 1 if there is an ID, and then its bytes
	)
	if group.Rank() == 0 {
		if err = l.check("ncclGetUniqueId", C.new_id(l.api, &id)); err == nil {
			message[0] = 1
		}
		for i, b := range id.internal {
			message[1+i] = float32(byte(b))
		}
	}
	if err = cmp.Or(err, group.Broadcast(message, 0).Wait()); err == nil && message[0] == 0 {
		err = errors.New("another rank could not start NCCL")
	}
	for i, b := range message[1:] {
		id.internal[i] = C.char(byte(b))
	}
	return id, err
}

// Start puts a collective on a stream, a CUstream.
func (c *Communicator) Start(s kernel.Start, stream unsafe.Pointer) error {
	l, op, x, y := c.library, s.Op, C.uintptr_t(s.Send), C.uintptr_t(s.Receive)
	whole, root := C.size_t(op.DType.Words(op.Whole)), C.int(op.Group.Place(op.Root))
	part := whole / C.size_t(len(op.Group.Ranks))
	switch op.Exchange {
	case ir.AllReduce:
		return l.check("ncclAllReduce", C.all_reduce(l.api, x, y, whole, c.comm, stream))
	case ir.ReduceToRoot:
		return l.check("ncclReduce", C.reduce(l.api, x, y, whole, root, c.comm, stream))
	case ir.BroadcastFromRoot:
		return l.check("ncclBroadcast", C.broadcast(l.api, x, y, whole, root, c.comm, stream))
	case ir.AllGather:
		return l.check("ncclAllGather", C.all_gather(l.api, x, y, part, c.comm, stream))
	case ir.ReduceScatter:
		return l.check("ncclReduceScatter", C.reduce_scatter(l.api, x, y, part, c.comm, stream))
	default:
		return fmt.Errorf("NCCL has no %s", op.Name())
	}
}

// Err returns the failure of a collective that was under way, which then never ends.
func (c *Communicator) Err() error {
	if err := c.library.check("a collective failed", C.async_error(c.library.api, c.comm)); err != nil {
		return fmt.Errorf("%w; another rank has ended or cannot be reached, and NCCL_DEBUG=WARN says more", err)
	}
	return nil
}

// Close releases the communicator. After a failure it abandons what is under way.
// Either way, it may not return until the other ranks have called it.
func (c *Communicator) Close(failed bool) error {
	if failed {
		return c.library.check("ncclCommAbort", C.abandon(c.library.api, c.comm))
	}
	return c.library.check("ncclCommDestroy", C.destroy(c.library.api, c.comm))
}
