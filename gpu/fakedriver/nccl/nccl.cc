// NCCL's API, and the checks of its arguments. Ranks may be threads or processes of one machine.
// A collective sends its input at once, so that no rank waits for the lazy stream of another. It
// receives as late as it may, like all other work.

#include <nccl.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <set>

#include "include/environment.h"
#include "include/extension.h"
#include "nccl/mail.h"

struct ncclComm {
  CUcontext context;
  std::string id;
  int rank, size;
  int calls = 0;
};

namespace fakedriver {
namespace {

constexpr int kEveryRank = -1;

std::set<ncclComm_t> communicators;  // A destroyed one is not freed, so that its address is not used again.

// While it is, no collective ends, and only ncclCommGetAsyncError says why.
bool network_is_down() { return setting("FAKE_NETWORK_DOWN", 0); }

ncclResult_t nccl_call(const char* function, const std::function<void()>& body) {
  switch (call(function, body)) {
    case CUDA_SUCCESS: return ncclSuccess;
    case CUDA_ERROR_INVALID_VALUE: return ncclInvalidArgument;
    case CUDA_ERROR_NOT_SUPPORTED: return ncclInvalidUsage;
    default: return ncclUnhandledCudaError;
  }
}

ncclComm& state_of(ncclComm_t comm) {
  require(communicators.count(comm), CUDA_ERROR_INVALID_VALUE, "the communicator was destroyed, or never made");
  require(comm->context == current_context(), CUDA_ERROR_INVALID_CONTEXT, "the communicator belongs to another context");
  return *comm;
}

std::string letter(const ncclComm& comm, int from, int to) {
  return format("%s-%d-%d-%d", comm.id.c_str(), comm.calls, from, to);
}

struct Collective {
  const char* name;
  const void* send;
  void* receive;
  size_t count;  // of what one rank sends to another
  ncclDataType_t type;
  ncclRedOp_t op = ncclSum;
  int sender = kEveryRank, receiver = kEveryRank;
  bool gathers = false, scatters = false;

  bool sends(int rank) const { return sender == kEveryRank || sender == rank; }
  bool receives(int rank) const { return receiver == kEveryRank || receiver == rank; }
  size_t bytes() const { return count * sizeof(float); }
  std::string subject() const { return format("%s of %zu, op %d, from %d to %d", name, count, op, sender, receiver); }
};

void check(const Collective& c, const ncclComm& comm) {
  require(c.type == ncclFloat32 && (c.op == ncclSum || c.op == ncclMax), CUDA_ERROR_NOT_SUPPORTED,
          "the fake driver has only ncclFloat32, ncclSum and ncclMax");
  require(std::max(c.sender, c.receiver) < comm.size, CUDA_ERROR_INVALID_VALUE, "the root is not a rank of the communicator");
  const auto from = CUdeviceptr(c.send), to = CUdeviceptr(c.receive);
  const size_t sent = c.bytes() * (c.scatters ? comm.size : 1), received = c.bytes() * (c.gathers ? comm.size : 1);
  if (c.sends(comm.rank)) require_reachable(from, sent);
  if (c.receives(comm.rank)) require_reachable(to, received);
  const size_t own = c.bytes() * comm.rank;
  const bool in_place = from + (c.scatters ? own : 0) == to + (c.gathers ? own : 0);
  require(in_place || from + sent <= to || to + received <= from, CUDA_ERROR_INVALID_VALUE, "the buffers overlap, but not in place");
}

// Every rank writes to every other, if only the subject, so that a mismatch always shows.
void send(const Collective& c, const ncclComm& comm) {
  for (int to = 0; to < comm.size; to++) {
    std::string body;
    if (c.sends(comm.rank) && c.receives(to)) {
      const CUdeviceptr at = CUdeviceptr(c.send) + (c.scatters ? to * c.bytes() : 0);
      body.assign(static_cast<const char*>(readable(at, c.bytes())), c.bytes());
    }
    post(letter(comm, comm.rank, to), c.subject(), body);
  }
}

void receive(const Collective& c, const ncclComm& comm) {
  bool first = true;
  for (int from = 0; from < comm.size; from++) {
    const std::string body = collect(letter(comm, from, comm.rank), c.subject());
    if (body.empty()) continue;
    auto* y = static_cast<float*>(writable(CUdeviceptr(c.receive) + (c.gathers ? from * c.bytes() : 0), c.bytes()));
    for (size_t i = 0; i < c.count; i++) {
      float x;
      memcpy(&x, body.data() + i * sizeof x, sizeof x);
      y[i] = first || c.gathers ? x : c.op == ncclSum ? y[i] + x : std::max(y[i], x);
    }
    first = false;
  }
}

ncclResult_t run(const Collective& c, ncclComm_t handle, cudaStream_t stream) {
  if (network_is_down()) {
    return nccl_call(c.name, [&] {
      check(c, state_of(handle));
      enqueue(stream, "send", c.name, [handle] { require(!communicators.count(handle), CUDA_ERROR_NOT_READY, ""); });
    });
  }
  ncclComm now;
  ncclResult_t result = nccl_call(c.name, [&] {
    check(c, state_of(handle));
    handle->calls++;
    now = *handle;
    enqueue(stream, "send", c.name, [c, now] { send(c, now); });
  });
  if (result != ncclSuccess) return result;
  if (cuStreamSynchronize(stream) != CUDA_SUCCESS) return ncclUnhandledCudaError;
  return nccl_call(c.name, [&] { enqueue(stream, "receive", c.name, [c, now] { receive(c, now); }); });
}

// Ending is collective too. It works after a kernel's fault.
ncclResult_t end(const char* function, ncclComm_t comm, bool aborts) {
  return nccl_call(function, [&] {
    require(communicators.count(comm), CUDA_ERROR_INVALID_VALUE, "the communicator was destroyed, or never made");
    require(aborts || !network_is_down(), CUDA_ERROR_UNKNOWN, "the host would wait for ever");
    comm->calls = -1;  // Ranks that abort may have made different numbers of calls.
    for (int to = 0; to < comm->size; to++) post(letter(*comm, comm->rank, to), "the end", "");
    for (int from = 0; from < comm->size; from++) collect(letter(*comm, from, comm->rank), "the end");
    communicators.erase(comm);
    trace("destroy", "communicator");
  });
}

}  // namespace
}  // namespace fakedriver

using namespace fakedriver;

const char* ncclGetErrorString(ncclResult_t result) {
  switch (result) {
    case ncclSuccess: return "no error";
    case ncclInvalidArgument: return "invalid argument";
    case ncclInvalidUsage: return "invalid usage";
    case ncclRemoteError: return "remote process exited or there was a network error";
    default: return "unhandled cuda error";
  }
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return nccl_call(__func__, [&] {
    std::random_device random;
    for (char& byte : id->internal) byte = char(random());
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  return nccl_call(__func__, [&] {
    require(rank >= 0 && rank < size, CUDA_ERROR_INVALID_VALUE, "the rank is out of range");
    forbid_during_capture();
    const size_t hash = std::hash<std::string>()(std::string(id.internal, sizeof id.internal));
    const ncclComm made{current_context(), format("%zx", hash), rank, size};
    CUdevice card;
    require(cuCtxGetDevice(&card) == CUDA_SUCCESS, CUDA_ERROR_INVALID_CONTEXT, "the context has no card");
    const std::string subject = format("a communicator of %d", size);
    for (int to = 0; to < size; to++) post(letter(made, rank, to), subject, std::to_string(card));
    std::set<std::string> cards;
    for (int from = 0; from < size; from++) cards.insert(collect(letter(made, from, rank), subject));
    require(int(cards.size()) == size, CUDA_ERROR_NOT_SUPPORTED, "two ranks have the same GPU");
    communicators.insert(*comm = new ncclComm(made));
    trace("create", "communicator");
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) { return end(__func__, comm, false); }
ncclResult_t ncclCommAbort(ncclComm_t comm) { return end(__func__, comm, true); }

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  return nccl_call(__func__, [&] { state_of(comm), *state = network_is_down() ? ncclRemoteError : ncclSuccess; });
}

ncclResult_t ncclAllReduce(const void* x, void* y, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  return run({__func__, x, y, count, type, op}, comm, stream);
}

ncclResult_t ncclReduce(const void* x, void* y, size_t count, ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm,
                        cudaStream_t stream) {
  return root < 0 ? ncclInvalidArgument : run({__func__, x, y, count, type, op, kEveryRank, root}, comm, stream);
}

ncclResult_t ncclBroadcast(const void* x, void* y, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  return root < 0 ? ncclInvalidArgument : run({__func__, x, y, count, type, ncclSum, root}, comm, stream);
}

ncclResult_t ncclAllGather(const void* x, void* y, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
  Collective c{__func__, x, y, count, type};
  c.gathers = true;
  return run(c, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* x, void* y, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  Collective c{__func__, x, y, count, type, op};
  c.scatters = true;
  return run(c, comm, stream);
}
