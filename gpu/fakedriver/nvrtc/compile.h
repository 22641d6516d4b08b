// Turns CUDA source into a shared object for the host.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace fakedriver {

struct Unit {
  std::string name, source;
  std::map<std::string, std::string> headers;  // by include name
  std::vector<std::string> flags;              // for g++
  int architecture;                            // such as 80
};

struct Compiled {
  std::string object;  // empty on failure
  std::string log;
};

Compiled compile(const Unit& unit);

// Replaces the asm statements in preprocessed source. It throws if it cannot read one.
std::string rewrite_assembly(const std::string& source);

// Replaces the CUDA keywords in preprocessed source, and adds an Entry for each kernel.
std::string rewrite(const std::string& source);

}  // namespace fakedriver
