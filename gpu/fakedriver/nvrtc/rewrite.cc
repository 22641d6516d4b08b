// The keywords that no macro can express.

#include <regex.h>

#include <functional>

#include "nvrtc/compile.h"

namespace fakedriver {
namespace {

using Groups = std::vector<std::string>;

std::string replace_all(const std::string& text, const char* pattern,
                        const std::function<std::string(const Groups&)>& replacement) {
  regex_t expression;
  regcomp(&expression, pattern, REG_EXTENDED);
  std::vector<regmatch_t> spans(expression.re_nsub + 1);
  std::string result;
  const char* rest = text.c_str();
  while (regexec(&expression, rest, spans.size(), spans.data(), 0) == 0) {
    Groups groups;
    for (const regmatch_t& span : spans) {
      groups.push_back(span.rm_so < 0 ? "" : std::string(rest + span.rm_so, rest + span.rm_eo));
    }
    result.append(rest, spans[0].rm_so).append(replacement(groups));
    rest += spans[0].rm_eo;
  }
  regfree(&expression);
  return result + rest;
}

std::string rewrite_shared(std::string source) {
  source = replace_all(source, R"(extern\s[^;{}]*__shared__[^;]*\s(\w+)\s+(\w+)\s*\[\s*\])", [](const Groups& g) {
    return g[1] + "* const " + g[2] + " = (" + g[1] + "*)fake_dynamic_shared";
  });
  return replace_all(source, R"((static\s+)?__shared__(\s+alignas\s*\([^()]*\))?)", [](const Groups&) {
    return "static __attribute__((used, aligned(fakedriver::kSharedSlot)))";
  });
}

}  // namespace

std::string rewrite(const std::string& source) {
  // __global__ void __launch_bounds__(...) name(, with the bounds on either side of void.
  const std::string bounds = R"((__launch_bounds__\s*\((([^()]|\(([^()]|\([^()]*\))*\))*)\)\s*)?)";
  const std::string kernel = R"(__global__\s+)" + bounds + R"(void\s+)" + bounds + R"((\w+)\s*\()";
  std::string entries;
  const std::string body = replace_all(rewrite_shared(source), kernel.c_str(), [&](const Groups& g) {
    const std::string& name = g[9];
    entries += "extern \"C\" __attribute__((visibility(\"default\"))) constexpr fakedriver::Entry fake_entry_" + name +
               " = fakedriver::Kernel<" + name + ">::entry(" + g[2] + g[6] + ");\n";
    std::string line_breaks;  // are kept, so that messages name the right line
    for (char c : g[0]) {
      if (c == '\n') line_breaks += c;
    }
    return "void " + line_breaks + name + "(";
  });
  return body + entries;
}

}  // namespace fakedriver
