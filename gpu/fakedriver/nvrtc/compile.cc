// Runs g++, and keeps what it makes.

#include "nvrtc/compile.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "include/environment.h"

asm(R"(
  .pushsection .rodata
fake_prelude:
  .incbin "include/kernel_abi.h"
  .incbin "nvrtc/dialect.h"
  .incbin "nvrtc/ptx.h"
  .byte 0
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] const char fake_prelude[];

namespace fakedriver {
namespace {

namespace fs = std::filesystem;

// The sanitizers make g++ call a hook at each access and each failed check. The driver has
// the hooks, and -nostdlib keeps the sanitizers' own libraries out.
constexpr char kBuildFlags[] =
    " -O1 -gdwarf-4 -g1 -fPIC -shared -nostdlib -fvisibility=hidden -fno-gnu-unique -fno-exceptions"
    " -fno-strict-aliasing -fno-math-errno -fexpensive-optimizations -fno-plt -Wno-attributes"
    " -fsanitize=thread,bounds-strict,alignment,integer-divide-by-zero --param=tsan-instrument-func-entry-exit=0"
    " -Wl,--wrap=__tsan_init";

std::string read_file(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void write_file(const fs::path& path, const std::string& content) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
}

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

fs::path cache_folder() {
  const char* chosen = getenv("FAKE_CACHE");
  return chosen && *chosen ? fs::absolute(chosen) : fs::temp_directory_path() / format("lingo-fakedriver-%d", getuid());
}

// A folder to run g++ in, which lasts as long as this value.
class Workshop {
 public:
  explicit Workshop(const fs::path& parent) {
    fs::create_directories(parent);
    std::string name = parent / "work.XXXXXX";
    if (!mkdtemp(name.data())) throw std::runtime_error("cannot make a folder in " + parent.string());
    path_ = name;
  }
  ~Workshop() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path operator/(const std::string& name) const { return path_ / name; }

  bool run(const std::string& arguments) const {
    // A test may have narrowed PATH.
    const std::string command = "cd " + shell_word(path_) + " && PATH=$PATH:/usr/bin g++ " + arguments + " 2>>log";
    return system(command.c_str()) == 0;
  }

 private:
  fs::path path_;
};

}  // namespace

Compiled compile(const Unit& unit) try {
  std::string flags = "-std=c++17 -nostdinc";
  if (__builtin_cpu_supports("fma")) flags += " -mfma";  // A card fuses a*b+c too.
  for (const std::string& flag : unit.flags) flags += " " + shell_word(flag);

  const Workshop shop(cache_folder());
  write_file(shop / "prelude.h", fake_prelude);
  write_file(shop / "unit.cu", "#line 1 \"" + unit.name + "\"\n" + unit.source);
  for (const auto& [name, text] : unit.headers) write_file(shop / ("include/" + name), text);
  if (!shop.run(flags + format(" -D__CUDA_ARCH__=%d0", unit.architecture) + " -E -Iinclude -include prelude.h -x c++ unit.cu -o unit.ii")) {
    return {"", read_file(shop / "log")};
  }

  const std::string source = rewrite(rewrite_assembly(read_file(shop / "unit.ii")));
  flags += kBuildFlags;
  for (const char* size : {"1", "2", "4", "8", "16", "_range"}) {
    flags += format(" -Wl,--wrap=__tsan_read%s,--wrap=__tsan_write%s", size, size);
  }
  const fs::path cached = cache_folder() / format("%016zx.so", std::hash<std::string>()(flags + source));
  if (!fs::exists(cached)) {
    write_file(shop / "unit.ii", source);
    if (!shop.run(flags + " unit.ii -o unit.so -lm")) return {"", read_file(shop / "log")};
    fs::rename(shop / "unit.so", cached);
  }
  return {read_file(cached), ""};
} catch (const std::exception& error) {
  return {"", error.what()};
}

}  // namespace fakedriver
