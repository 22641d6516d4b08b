// Runs each case in a process of its own, since a fault spoils a context for good.
#pragma once

#include <cuda.h>
#include <nvrtc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

// Ends the case at the first call that fails.
inline void must(int status) {
  if (status == 0) return;
  fprintf(stderr, "status %d\n", status);
  _exit(1);
}

inline void expect(bool holds) {
  if (holds) return;
  fprintf(stderr, "wrong result\n");
  _exit(1);
}

inline int cases = 0, failures = 0;

// Returns what body wrote to stderr, and how it ended.
template <class Body>
std::string outcome_of(Body body) {
  const int log = memfd_create("log", 0);
  if (fork() == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    dup2(log, STDERR_FILENO);
    body();
    fprintf(stderr, "passed\n");
    _exit(0);
  }
  int status;
  wait(&status);
  char text[4096] = {};
  const bool read = pread(log, text, sizeof text - 1, 0) >= 0;
  close(log);
  return std::string(read ? text : "") + (WIFSIGNALED(status) ? "signal " + std::to_string(WTERMSIG(status)) + "\n" : "");
}

// Checks that body ends as said, with message on stderr.
template <class Body>
void ends(const std::string& ending, const char* message, Body body, int line = __builtin_LINE()) {
  cases++;
  const std::string got = outcome_of(body);
  if (got.find(ending + "\n") != std::string::npos && got.find(message) != std::string::npos) return;
  printf("cases.cc:%d: want \"%s\" and %s, got:\n%s", line, message, ending.c_str(), got.c_str());
  failures++;
}

template <class Body>
void passes(Body body, int line = __builtin_LINE()) {
  ends("passed", "", body, line);
}

template <class Body>
void fails(int status, const char* message, Body body, int line = __builtin_LINE()) {
  ends("status " + std::to_string(status), message, body, line);
}

inline std::string cubin_of(const std::string& source, const char* architecture = "--gpu-architecture=sm_80") {
  nvrtcProgram program;
  const char* options[] = {"--std=c++17", architecture};
  nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr);
  const bool compiled = nvrtcCompileProgram(program, 2, options) == NVRTC_SUCCESS;
  size_t size;
  (compiled ? nvrtcGetCUBINSize : nvrtcGetProgramLogSize)(program, &size);
  std::string output(size, 0);
  (compiled ? nvrtcGetCUBIN : nvrtcGetProgramLog)(program, output.data());
  if (compiled) return output;
  puts(output.c_str());
  exit(1);
}
