// Modules, and the launch of their kernels.

#include <cstring>

#include "driver/driver.h"
#include "driver/kernel.h"
#include "driver/memory.h"
#include "include/image.h"

struct CUfunc_st {
  CUmodule module;
  std::string name;
  const fakedriver::Entry* entry;
  size_t max_dynamic_shared = fakedriver::kMaxSharedBytes;
};

struct CUmod_st {
  CUcontext context = nullptr;
  const fakedriver::Library* library = nullptr;
  bool flush_denormals = false;
  bool unloaded = false;
  std::map<std::string, CUfunc_st> functions;
};

namespace fakedriver {
namespace {

Handles<CUmod_st> modules("module");

struct Image {
  std::string object;
  bool flush_denormals;
};

std::string from_hexadecimal(const char* text, size_t bytes) {
  require(strlen(text) == 2 * bytes, CUDA_ERROR_INVALID_PTX, "the PTX is cut short, or lacks its final zero");
  const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
  std::string result(bytes, 0);
  for (size_t i = 0; i < bytes; i++) result[i] = digit(text[2 * i]) << 4 | digit(text[2 * i + 1]);
  return result;
}

Image read_image(const char* image) {
  int architecture, toolkit, flush;
  size_t bytes;
  const auto starts = [&](const char* header) {
    return strncmp(image, header, strcspn(header, "%")) == 0 &&
           sscanf(image, header, &architecture, &toolkit, &flush, &bytes) == 4;
  };
  if (starts(kPtxHeader)) {
    require(toolkit <= driver_version(), CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver");
    require(architecture <= capability(), CUDA_ERROR_INVALID_PTX, "the PTX is for a later architecture");
    return {from_hexadecimal(strchr(image, ';') + 1, bytes), flush != 0};
  }
  require(starts(kCubinHeader), CUDA_ERROR_INVALID_IMAGE, "the image is not from the fake NVRTC");
  require(toolkit / 1000 <= driver_version() / 1000, CUDA_ERROR_INVALID_IMAGE, "the cubin is newer than the driver");
  if (architecture / 10 != capability() / 10 || architecture > capability()) {
    throw Refusal{CUDA_ERROR_NO_BINARY_FOR_GPU, format("the cubin is for sm_%d, the card sm_%d", architecture, capability())};
  }
  return {std::string(strchr(image, ';') + 1, bytes), flush != 0};
}

// The most shared memory that a block can opt in to, from the programming guide's table of compute capabilities.
size_t opt_in_shared_bytes() {
  switch (capability()) {
    case 70: case 72: return 96 << 10;
    case 75: return 64 << 10;
    case 80: case 87: return 163 << 10;
    case 90: case 100: case 103: case 110: return kMaxOptInSharedBytes;
    default: return 99 << 10;
  }
}

void check_limits(const Launch& launch, const std::string& kernel, size_t max_dynamic_shared) {
  const auto [grid, block] = std::pair(launch.grid, launch.block);
  const auto within = [](Index size, Index limit) {
    return size.x && size.y && size.z && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
  };
  const auto refuse = [&](const std::string& why) {
    throw Refusal{CUDA_ERROR_INVALID_VALUE, format("%s<<<(%u,%u,%u), (%u,%u,%u), %zu>>>: %s", kernel.c_str(), grid.x, grid.y,
                                                   grid.z, block.x, block.y, block.z, launch.dynamic_shared, why.c_str())};
  };
  if (!within(grid, {0x7fffffff, 65535, 65535})) refuse("the grid is empty or too large");
  const int threads = block.x * block.y * block.z;
  if (!within(block, {1024, 1024, 64}) || threads > kMaxBlockThreads) refuse("the block is empty or too large");
  if (threads > launch.entry->max_threads) refuse(format("__launch_bounds__ allows %d threads", launch.entry->max_threads));
  if (launch.dynamic_shared > max_dynamic_shared) refuse(format("more than %zu KiB of shared memory", max_dynamic_shared >> 10));
}

std::vector<unsigned long long> read_arguments(const Entry& entry, void** values) {
  std::vector<unsigned long long> arguments(entry.parameter_count);
  for (int i = 0; i < entry.parameter_count; i++) {
    require(values && values[i], CUDA_ERROR_INVALID_VALUE, "an argument is missing");
    memcpy(&arguments[i], values[i], entry.parameters[i].bytes);
    if (entry.parameters[i].is_pointer && is_device_address(arguments[i])) arguments[i] += kDeviceSpan;
  }
  return arguments;
}

}  // namespace
}  // namespace fakedriver

using namespace fakedriver;

CUresult cuModuleLoadData(CUmodule* module, const void* data) {
  return call(__func__, [&] {
    current_context();
    forbid_during_capture();
    require(data, CUDA_ERROR_INVALID_VALUE, "the image is null");
    const Image image = read_image((const char*)data);
    const Library& library = Library::load(image.object);
    *module = modules.create();
    (*module)->library = &library;
    (*module)->flush_denormals = image.flush_denormals;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call(__func__, [&] {
    modules.destroy(module);
    module->unloaded = true;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call(__func__, [&] {
    const Entry* entry = modules[module].library->entry(name);
    if (!entry) throw Refusal{CUDA_ERROR_NOT_FOUND, format("the module has no kernel %s", name)};
    *function = &module->functions.try_emplace(name, CUfunc_st{module, name, entry}).first->second;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return call(__func__, [&] {
    require(function, CUDA_ERROR_INVALID_HANDLE, "the function is null");
    modules[function->module];
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_NOT_SUPPORTED, "the fake driver lacks this attribute");
    require(value >= 0 && size_t(value) <= opt_in_shared_bytes(), CUDA_ERROR_INVALID_VALUE, "the card has less shared memory for a block");
    function->max_dynamic_shared = value;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void** values, void** extra) {
  return call(__func__, [&] {
    require(function, CUDA_ERROR_INVALID_HANDLE, "the function is null");
    require(!extra, CUDA_ERROR_NOT_SUPPORTED, "the fake driver takes arguments only through kernelParams");
    const CUmodule module = &modules[function->module];
    const size_t shared_limit = function->max_dynamic_shared > kMaxSharedBytes ? opt_in_shared_bytes() : kMaxSharedBytes;
    const Launch launch{module->context, module->library, function->entry, module->flush_denormals,
                        {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, shared_limit,
                        read_arguments(*function->entry, values)};
    check_limits(launch, function->name, function->max_dynamic_shared);
    enqueue(stream, "kernel", function->name, [=] {
      require(!module->unloaded, CUDA_ERROR_ILLEGAL_ADDRESS, "its module was unloaded before it ran");
      run_grid(launch);
    });
  });
}
