#pragma once

#include <string>
#include <vector>

#include "host/analysis/layout.hpp"
#include "host/io/labels.hpp"

namespace hopvec::analysis {

struct Scatter {
  std::string title;
  std::string caption;
  std::vector<Point> points;
  io::Names names;
  io::Labels labels;  ///< It may have no classes.
};

/// The commonest labels get a colour each, and a node with several takes its commonest. Names are
/// printed beside a few nodes, and are tooltips for a few thousand.
std::string scatter_svg(const Scatter& scatter);

}  // namespace hopvec::analysis
