// A shared object of kernels, loaded into this process.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace fakedriver {

struct Entry;

class Library {
 public:
  // Each distinct object is loaded once, and stays.
  static const Library& load(const std::string& object);

  const Entry* entry(const std::string& kernel) const;

  // The file and line of an instruction, and of the calls that it was inlined through.
  const std::string& source_of(const void* instruction) const;

  std::map<uintptr_t, size_t> shared;     // the __shared__ variables: address and size
  std::map<uintptr_t, size_t> constants;  // the sections that a kernel may read

 private:
  explicit Library(const std::string& object);
  void index(const std::string& object);

  std::string path_;
  void* handle_;
  uintptr_t base_;
  mutable std::map<const void*, std::string> sources_;
};

}  // namespace fakedriver
