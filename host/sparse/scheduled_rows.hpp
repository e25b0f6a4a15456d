#pragma once

#include <functional>
#include <memory>

#include "hopvec/buffer.hpp"
#include "host/sparse/locality.hpp"
#include "kernels/common/topology.hpp"

namespace hopvec {

inline constexpr std::int32_t kCpuChunkLength = 1024;

/// Owns the structure of a sparse matrix and its schedule, in one block of a context's memory.
class ScheduledRows {
 public:
  struct Shape {
    std::int64_t rows = 0;
    std::int64_t cols = 0;
    std::int64_t capacity = 0;
    bool sorts = false;        ///< Its entries come as a listing, and not in their places.
    bool notes_loops = false;  ///< It has last_loops().
    const kernels::EdgeId* listed_edges = nullptr;  ///< See PlaceEntries.
  };
  /// Queues the steps that write the listing, or else the rows' arrays.
  using Fill = std::function<void(ScheduledRows& rows, const kernels::Listing& listing)>;

  /// If the findings have a fault, it is fit for nothing else.
  ScheduledRows(Context& context, const Shape& shape, const TopologyOptions& options,
                const Fill& fill);

  [[nodiscard]] ScheduledRows transposed(Context& context, const TopologyOptions& options) const;
  /// A square matrix with each node's rank in its place. Its edges keep their numbers.
  [[nodiscard]] ScheduledRows renumbered(Context& context, const TopologyOptions& options,
                                         const NodeId* ranks) const;
  /// From here on, kernels take its rows in that order. No result changes.
  void follow(Context& context, const Locality& locality);

  /// For a GPU that will read it often, if it has no order to follow. No result changes.
  void add_cache_hints(Context& context);

  /// It has no weights.
  [[nodiscard]] const kernels::PlannedRows& view() const { return view_; }
  [[nodiscard]] kernels::Entries entries() const {
    return {{arrays_.rows + 1, arrays_.capacity, arrays_.offsets}, arrays_.indices, arrays_.edges};
  }
  [[nodiscard]] const kernels::TopologyFindings& findings() const { return findings_; }
  [[nodiscard]] const std::uint64_t* last_loops() const { return last_loops_; }

  // For whoever fills it.
  [[nodiscard]] const kernels::RowArrays& arrays() { return arrays_; }
  [[nodiscard]] kernels::TopologyFindings* findings_on_device() { return findings_on_device_; }
  [[nodiscard]] std::uint64_t* last_loops() { return last_loops_; }

 private:
  struct Work;
  struct Ordered;
  void allocate(Context& context, const Shape& shape);
  void with_work(Context& context, std::int64_t items, bool repeats,
                 const std::function<void(const Work&)>& use) const;
  void schedule(Context& context, const kernels::RowOrder& order, bool reads_back,
                const Work& work);

  Buffer<std::byte> memory_;
  kernels::RowArrays arrays_;
  kernels::TopologyFindings* findings_on_device_ = nullptr;
  std::uint64_t* last_loops_ = nullptr;
  kernels::Hub* hubs_ = nullptr;
  kernels::Segment* segments_ = nullptr;
  kernels::TopologyFindings findings_{};
  std::shared_ptr<const Ordered> ordered_;
  Buffer<std::uint32_t> chunk_order_;
  Buffer<NodeId> marked_indices_;
  kernels::PlannedRows view_;
};

}  // namespace hopvec
