#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "host/jobs/node_flags.hpp"
#include "host/jobs/run_flags.hpp"
#include "host/jobs/test_links.hpp"

namespace hopvec::jobs {

/// The tasks of evaluate that train a method, and test it on links that it has not seen.
class LinkEvaluation {
 public:
  /// They must outlive it.
  LinkEvaluation(GraphFlags& graph, NodeFlags& nodes, RunFlags& run)
      : graph_(graph), nodes_(nodes), run_(run) {}

  FlagGroup group();
  void run(bool recommends, Report& report);

  MethodFlags methods{"embed", "node2vec"};

 private:
  void check_flags(bool recommends, bool ranks) const;
  LoadedData load(const Method& method, Report& report);
  /// Against as many pairs that have no edge.
  void compare_pairs(const Method& method, Report& report);
  /// Against every node.
  void rank_links(const Method& method, bool recommends, Report& report);

  GraphFlags& graph_;
  NodeFlags& nodes_;
  RunFlags& run_;
  TestFlags tests_;
  std::optional<double> test_share_;
  std::int64_t negatives_ = 0;
  std::optional<std::int64_t> k_;
  std::optional<bool> by_dot_;
  std::string split_path_;
};

}  // namespace hopvec::jobs
