// Turns asm statements into calls of ptx.h. The PTX text decides which function is called and in
// what order it gets the operands, so a mistake in that text has the effect that it has on a card.

#include <algorithm>
#include <stdexcept>

#include "nvrtc/compile.h"

namespace fakedriver {
namespace {

bool is_word(char c) { return isalnum(c) || c == '_'; }

struct Statement {
  std::string ptx;
  std::vector<std::string> operands;  // C++ expressions: the outputs, and then the inputs
  size_t end;                         // in the source, after the closing parenthesis
};

// Reads the statement whose opening parenthesis is at start.
Statement parse_statement(const std::string& source, size_t start) {
  Statement s;
  bool in_ptx = true;
  size_t at = start + 1;
  for (int depth = 1; depth > 0; at++) {
    const char c = source.at(at);
    depth += (c == '(') - (c == ')');
    if (depth > 1) {
      if (c == '(' && depth == 2) s.operands.emplace_back();
      s.operands.back() += c == '\n' ? ' ' : c;
    } else if (c == ')' && depth == 1) {
      s.operands.back() += c;
    } else if (c == ':') {
      in_ptx = false;
    } else if (c == '"') {
      const size_t close = source.find('"', at + 1);
      if (in_ptx) s.ptx += source.substr(at + 1, close - at - 1);
      at = close;
    }
  }
  s.end = at;
  return s;
}

std::string call_of(const Statement& s) {
  if (std::count(s.ptx.begin(), s.ptx.end(), ';') != 1) {
    throw std::runtime_error("the fake driver takes one instruction in an asm statement, not: " + s.ptx);
  }
  const size_t space = s.ptx.find_first_of(" ;");
  std::string name = s.ptx.substr(0, space), arguments;
  std::replace(name.begin(), name.end(), '.', '_');
  for (size_t at = space; s.ptx[at] != ';'; at++) {
    if (s.ptx[at] == '%') {
      size_t digits;
      arguments += s.operands.at(std::stoul(s.ptx.substr(at + 1), &digits));
      at += digits;
    } else if (std::string("{}[]").find(s.ptx[at]) == std::string::npos) {
      arguments += s.ptx[at];
    }
  }
  return "fakedriver::ptx::" + name + "(" + arguments + ")";
}

}  // namespace

std::string rewrite_assembly(const std::string& source) {
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = source.find("asm", at + 1)) != std::string::npos;) {
    if (at < done || is_word(source[at - 1]) || is_word(source[at + 3])) continue;
    const Statement s = parse_statement(source, source.find('(', at));
    result.append(source, done, at - done).append(call_of(s));
    result.append(std::count(&source[at], &source[s.end], '\n'), '\n');  // so that messages name the right line
    done = s.end;
  }
  return result.append(source, done);
}

}  // namespace fakedriver
