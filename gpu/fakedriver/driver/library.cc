#include "driver/library.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <sys/mman.h>

#include "driver/driver.h"
#include "driver/kernel.h"

namespace fakedriver {

const Library& Library::load(const std::string& object) {
  static std::map<std::string, Library> loaded;
  const auto found = loaded.find(object);
  return found != loaded.end() ? found->second : loaded.emplace(object, Library(object)).first->second;
}

Library::Library(const std::string& object) {
  // The file stays open, since dlopen knows a library by its path.
  const int file = memfd_create("kernels", MFD_CLOEXEC);
  require(write(file, object.data(), object.size()) == ssize_t(object.size()), CUDA_ERROR_OUT_OF_MEMORY,
          "cannot hold the image");
  path_ = format("/proc/%d/fd/%d", getpid(), file);

  // The kernels call into this library, which the program may have loaded privately.
  dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  handle_ = dlopen(path_.c_str(), RTLD_NOW);
  if (!handle_) throw Refusal{CUDA_ERROR_INVALID_IMAGE, dlerror()};
  link_map* map;
  dlinfo(handle_, RTLD_DI_LINKMAP, &map);
  base_ = map->l_addr;
  index(object);
}

void Library::index(const std::string& object) {
  const auto* header = (const Elf64_Ehdr*)object.data();
  const auto* sections = (const Elf64_Shdr*)(object.data() + header->e_shoff);
  for (int i = 0; i < header->e_shnum; i++) {
    const Elf64_Shdr& section = sections[i];
    if (section.sh_type == SHT_PROGBITS && section.sh_flags & SHF_ALLOC) {
      constants[base_ + section.sh_addr] = section.sh_size;
    }
    if (section.sh_type != SHT_SYMTAB) continue;
    const auto* symbols = (const Elf64_Sym*)(object.data() + section.sh_offset);
    for (size_t j = 0; j < section.sh_size / sizeof *symbols; j++) {
      const Elf64_Sym& symbol = symbols[j];
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx >= header->e_shnum) continue;
      if (sections[symbol.st_shndx].sh_type != SHT_NOBITS || symbol.st_value % kSharedSlot != 0) continue;
      require(symbol.st_size <= kMaxSharedBytes, CUDA_ERROR_INVALID_IMAGE, "a __shared__ variable exceeds 48 KiB");
      shared[base_ + symbol.st_value] = symbol.st_size;
    }
  }
}

const Entry* Library::entry(const std::string& kernel) const {
  return (const Entry*)dlsym(handle_, ("fake_entry_" + kernel).c_str());
}

const std::string& Library::source_of(const void* instruction) const {
  std::string& source = sources_[instruction];
  if (!source.empty()) return source;
  const std::string command = format("addr2line -sipe %s %#lx 2>/dev/null", path_.c_str(), uintptr_t(instruction) - 1 - base_);
  FILE* output = popen(command.c_str(), "r");
  if (!output) return source;
  char text[1024];
  const size_t length = fread(text, 1, sizeof text, output);
  pclose(output);
  return source.assign(text, length ? length - 1 : 0);
}

}  // namespace fakedriver
