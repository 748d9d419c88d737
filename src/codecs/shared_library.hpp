#pragma once

#include <dlfcn.h>

#include <graphdepth/core/error.hpp>

namespace graphdepth::codecs {

/// A library that is loaded on first use and stays. Linking them all would load some twenty at every start.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* soname) : soname_(soname), handle_(dlopen(soname, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) fail(ErrorCode::io, "its format needs ", soname, ", so install that (", dlerror(), ")");
  }

  template <class Function>
  Function* function(const char* name) const {
    void* const address = dlsym(handle_, name);
    require(address != nullptr, ErrorCode::io, soname_, " has no ", name, "; install a newer version");
    return reinterpret_cast<Function*>(address);
  }

 private:
  const char* soname_;
  void* handle_;
};

}  // namespace graphdepth::codecs

/// A function of the library that `library()` gives, with the type that its header declares.
#define GRAPHDEPTH_IMPORT(library, name) (library().function<decltype(name)>(#name))
