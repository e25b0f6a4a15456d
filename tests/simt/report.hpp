#pragma once

#include <string>

namespace hopvec::simt {

/// Prints the fault, the running thread and the call stack, and aborts.
[[noreturn]] void fail(const std::string& fault);

/// The source line of a return address.
std::string source_of(const void* address);

}  // namespace hopvec::simt
