// Letters between ranks, as files in the temporary folder.
#pragma once

#include <string>

namespace fakedriver {

// The subject is one line.
void post(const std::string& name, const std::string& subject, const std::string& body);

// Waits for a letter, removes it and returns its body. Refuses if it does not come, or has another subject.
std::string collect(const std::string& name, const std::string& subject);

}  // namespace fakedriver
