// How a test of the real command sets up the emulated machine, and learns what it did there.
#include <cstdio>
#include <cstdlib>

#include "tests/simt/simt.hpp"

namespace hopvec::simt {
namespace {

struct Settings {
  Settings() {
    if (const char* devices = std::getenv("HOPVEC_EMULATED_DEVICES")) {
      machine().devices = std::atoi(devices);
    }
    if (const char* claimed = std::getenv("HOPVEC_EMULATED_CLAIMED_DEVICE")) {
      machine().claimed_devices = {std::atoi(claimed)};
    }
    counts();  // So that they outlive this.
  }
  ~Settings() {
    if (std::getenv("HOPVEC_EMULATED_LOG") == nullptr) return;
    std::fprintf(stderr, "mask of opened devices: %u\n", counts().opened_devices);
  }
} const kSettings;

}  // namespace
}  // namespace hopvec::simt
