#pragma once

#include <string>
#include <string_view>

namespace hopvec::simt {

/// Prints the fault, the running thread and the call stack, and aborts. Device code may call it,
/// which is why it takes a view: making a string could run code that the race checker watches.
[[noreturn]] void fail(std::string_view fault);

/// The source line of a return address.
std::string source_of(const void* address);

}  // namespace hopvec::simt
