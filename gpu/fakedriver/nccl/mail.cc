#include "nccl/mail.h"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <thread>

#include "include/extension.h"

namespace fakedriver {
namespace {

// Another rank may be compiling its kernels.
constexpr std::chrono::minutes kPatience{2};

std::string path_of(const std::string& name) { return std::filesystem::temp_directory_path() / ("fakedriver-nccl-" + name); }

}  // namespace

void post(const std::string& name, const std::string& subject, const std::string& body) {
  const std::string path = path_of(name), draft = path + ".draft";
  const bool written = bool(std::ofstream(draft, std::ios::binary) << subject << '\n' << body << std::flush);
  require(written && rename(draft.c_str(), path.c_str()) == 0, CUDA_ERROR_UNKNOWN, "cannot write to the temporary folder");
}

std::string collect(const std::string& name, const std::string& subject) {
  const std::string path = path_of(name);
  std::ifstream file;
  unlocked([&] {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    for (file.open(path, std::ios::binary); !file && std::chrono::steady_clock::now() < deadline; file.open(path, std::ios::binary)) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  });
  std::string theirs;
  if (!std::getline(file, theirs)) throw Refusal{CUDA_ERROR_LAUNCH_FAILED, "another rank never joined " + subject};
  remove(path.c_str());
  if (theirs != subject) throw Refusal{CUDA_ERROR_LAUNCH_FAILED, "this rank is in " + subject + ", and another in " + theirs};
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace fakedriver
