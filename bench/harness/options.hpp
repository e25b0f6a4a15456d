#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hopvec/context.hpp"
#include "hopvec/ops/walk.hpp"

namespace hopvec::bench {

struct LayerShape {
  int in = 0;
  int out = 0;
};

/// kUsage describes each.
struct Options {
  std::string command = "run";
  std::string device = "auto";
  ContextOptions context = {};
  std::vector<std::string> graphs = {};
  std::string cache = {};
  std::vector<int> widths = {16, 64, 101, 128, 256, 512};
  std::vector<LayerShape> layers = {{64, 64}, {128, 128}, {128, 256}, {256, 64}};
  std::vector<WalkBias> biases = {{0.25, 0.25}, {0.5, 2}, {2, 0.5}};
  std::int64_t walks = 0;
  std::int64_t pairs = 1 << 20;
  bool baselines = true;
  bool whole_graph = false;
};

extern const char* const kUsage;

/// Reads what Google Benchmark has left of the command line. Throws Error on a bad argument.
Options parse_options(int argc, char** argv);

}  // namespace hopvec::bench
