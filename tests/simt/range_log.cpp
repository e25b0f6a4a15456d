// A profiler that attaches as Nsight does, through NVTX_INJECTION64_PATH. It prints each range on
// standard error as it opens, after those that it lies in: "range train/plan".
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <string>

namespace {

thread_local std::string open_ranges;

int push(const char* name) {
  open_ranges += '/';
  open_ranges += name;
  std::fprintf(stderr, "range %s\n", open_ranges.c_str() + 1);
  return 0;
}

int pop() {
  open_ranges.erase(open_ranges.rfind('/'));
  return 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX chooses the name.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}
