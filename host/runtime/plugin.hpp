#pragma once

#include <dlfcn.h>

#include "host/runtime/require.hpp"

namespace hopvec {

/// A function of one of hopvec's libraries that are loaded on demand. The library is never closed:
/// objects and exceptions that it made may outlive any caller.
template <typename Function>
Function* load_plugin(const char* what, const char* file, const char* name,
                      int scope = RTLD_LOCAL) {
  void* library = dlopen(file, RTLD_NOW | scope);
  void* entry = library == nullptr ? nullptr : dlsym(library, name);
  if (entry == nullptr) fail("{} could not be loaded: {}", what, dlerror());
  return reinterpret_cast<Function*>(entry);
}

}  // namespace hopvec
