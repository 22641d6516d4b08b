// How tests steer the fake driver, and how it tells them what happened.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace fakedriver {

[[gnu::format(printf, 1, 2)]] inline std::string format(const char* pattern, ...) {
  char text[2048];
  va_list values;
  va_start(values, pattern);
  vsnprintf(text, sizeof text, pattern, values);
  va_end(values);
  return text;
}

inline long long setting(const char* name, long long fallback) {
  const char* text = getenv(name);
  return text && *text ? atoll(text) : fallback;
}

// Whether a test has asked that this function fail. It may leave a suffix such as _v2 out.
inline bool told_to_fail(const std::string& function) {
  const char* name = getenv("FAKE_FAIL");
  return name && (function == name || function.substr(0, function.rfind("_v")) == name);
}

inline void complain(const std::string& function, const std::string& why) {
  fprintf(stderr, "fake CUDA driver: %s: %s\n", function.c_str(), why.c_str());
}

// Appends a line to the file that FAKE_TRACE names.
inline void trace(const std::string& kind, const std::string& detail) {
  const char* path = getenv("FAKE_TRACE");
  if (!path || !*path) return;
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  if (dprintf(file, "%s %s\n", kind.c_str(), detail.c_str()) < 0) complain("FAKE_TRACE", "cannot write to it");
  close(file);
}

}  // namespace fakedriver
