// NVRTC's API.

#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstring>

#include "include/environment.h"
#include "include/image.h"
#include "nvrtc/compile.h"

struct _nvrtcProgram {
  fakedriver::Unit unit;
  std::string log, cubin, ptx;
};

namespace fakedriver {
namespace {

#if CUDA_VERSION >= 13000
constexpr int kArchitectures[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
#else
constexpr int kArchitectures[] = {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121};
#endif

struct Options {
  int architecture = CUDA_VERSION >= 13000 ? 75 : 52;
  bool virtual_only = true;  // compute_XY gives no cubin
  bool flush_denormals = false;
  std::vector<std::string> flags;

  // Reports whether the option is a valid one.
  bool add(const std::string& option) {
    const size_t equals = option.find('=');
    const std::string name = option.substr(0, equals);
    const std::string value = equals == std::string::npos ? "" : option.substr(equals + 1);
    if (name == "--gpu-architecture" || name == "-arch") {
      virtual_only = sscanf(value.c_str(), "compute_%d", &architecture) == 1;
      return (virtual_only || sscanf(value.c_str(), "sm_%d", &architecture) == 1) &&
             std::count(std::begin(kArchitectures), std::end(kArchitectures), architecture);
    }
    if (name == "--ftz" || name == "--fmad") {
      if (name == "--ftz") flush_denormals = value == "true";
      if (option == "--fmad=false") flags.push_back("-ffp-contract=off");
      return value == "true" || value == "false";
    }
    if (option.rfind("-D", 0) == 0) {
      flags.push_back(option);
      return true;
    }
    return option == "--std=c++17" || option == "--generate-line-info" || option == "--device-as-default-execution-space";
  }
};

std::string hexadecimal(const std::string& bytes) {
  std::string text;
  for (unsigned char byte : bytes) {
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text;
}

using Output = std::string _nvrtcProgram::*;

// The size of text counts its final zero.
nvrtcResult size_of(nvrtcProgram program, Output output, bool is_text, size_t* size) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (!size) return NVRTC_ERROR_INVALID_INPUT;
  *size = (program->*output).size() + is_text;
  return NVRTC_SUCCESS;
}

nvrtcResult copy_of(nvrtcProgram program, Output output, bool is_text, char* to) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (!to) return NVRTC_ERROR_INVALID_INPUT;
  memcpy(to, (program->*output).c_str(), (program->*output).size() + is_text);
  return NVRTC_SUCCESS;
}

}  // namespace
}  // namespace fakedriver

using namespace fakedriver;

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = CUDA_VERSION / 1000;
  *minor = CUDA_VERSION % 1000 / 10;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = std::size(kArchitectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  std::copy(std::begin(kArchitectures), std::end(kArchitectures), architectures);
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult result) {
  switch (result) {
    case NVRTC_SUCCESS: return "NVRTC_SUCCESS";
    case NVRTC_ERROR_INVALID_INPUT: return "NVRTC_ERROR_INVALID_INPUT";
    case NVRTC_ERROR_INVALID_PROGRAM: return "NVRTC_ERROR_INVALID_PROGRAM";
    case NVRTC_ERROR_INVALID_OPTION: return "NVRTC_ERROR_INVALID_OPTION";
    case NVRTC_ERROR_COMPILATION: return "NVRTC_ERROR_COMPILATION";
    case NVRTC_ERROR_INTERNAL_ERROR: return "NVRTC_ERROR_INTERNAL_ERROR";
    default: return "NVRTC_ERROR unknown";
  }
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int header_count,
                               const char* const* headers, const char* const* include_names) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (!source || header_count < 0 || (header_count > 0 && !(headers && include_names))) {
    return NVRTC_ERROR_INVALID_INPUT;
  }
  *program = new _nvrtcProgram;
  Unit& unit = (*program)->unit;
  unit.name = name && *name ? name : "default_program";
  unit.source = source;
  for (int i = 0; i < header_count; i++) unit.headers[include_names[i]] = headers[i];
  trace("create", "program");
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  if (!program || !*program) return NVRTC_ERROR_INVALID_PROGRAM;
  delete *program;
  *program = nullptr;
  trace("destroy", "program");
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count, const char* const* option_texts) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (told_to_fail(__func__)) return NVRTC_ERROR_INTERNAL_ERROR;
  Options options;
  for (int i = 0; i < option_count; i++) {
    if (!options.add(option_texts[i])) {
      program->log = format("the option %s is invalid, or unknown to the fake driver", option_texts[i]);
      return NVRTC_ERROR_INVALID_OPTION;
    }
  }
  trace("compile", program->unit.name);
  program->unit.flags = options.flags;
  program->unit.architecture = options.architecture;
  const Compiled compiled = compile(program->unit);
  program->log = compiled.log;
  if (compiled.object.empty()) return NVRTC_ERROR_COMPILATION;

  const auto header = [&](const char* pattern) {
    return format(pattern, options.architecture, CUDA_VERSION, options.flush_denormals, compiled.object.size());
  };
  program->ptx = header(kPtxHeader) + hexadecimal(compiled.object);
  program->cubin = options.virtual_only ? "" : header(kCubinHeader) + compiled.object;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t* size) { return size_of(p, &_nvrtcProgram::log, true, size); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram p, char* to) { return copy_of(p, &_nvrtcProgram::log, true, to); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram p, size_t* size) { return size_of(p, &_nvrtcProgram::ptx, true, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram p, char* to) { return copy_of(p, &_nvrtcProgram::ptx, true, to); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t* size) { return size_of(p, &_nvrtcProgram::cubin, false, size); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram p, char* to) { return copy_of(p, &_nvrtcProgram::cubin, false, to); }
