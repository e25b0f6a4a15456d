#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "host/training/links/link_seeds.hpp"

namespace hopvec {

/// A training's links, some of which are held out to judge it.
class TrainingLinks {
 public:
  /// Which of them a stretch ranks, and so which its encoder may read.
  struct Part {
    bool with_held_out = true;
    /// A network ranks one fold at a time, and reads the others. Each epoch deals them anew. At -1,
    /// all are ranked and read.
    std::int64_t fold = -1;

    friend bool operator==(const Part&, const Part&) = default;
  };

  /// Throws Error if the data has no links for the method.
  explicit TrainingLinks(const TrainingSetup& setup);

  /// It has no links.
  [[nodiscard]] const LinkStretch& shape() const { return shape_; }
  [[nodiscard]] Part part_at(std::int64_t step, bool with_held_out) const;
  [[nodiscard]] LinkStretch stretch(const Part& part) const;
  [[nodiscard]] Graph graph(const Part& part) const;

  [[nodiscard]] std::int64_t held_out() const { return std::ssize(questions_); }
  /// The mean of 10 / (9 + rank) over the links that are held out.
  [[nodiscard]] double validate(LinkScorer scorer) const;

 private:
  void check_links() const;
  void size_steps(const TrainingSetup& setup);
  void share_negatives(const Method& method);
  void hold_out(const Method& method);
  /// From 0 to 1. A plain link has the same in both directions.
  [[nodiscard]] float lot(const Link& link, std::uint64_t draw) const;
  [[nodiscard]] bool is_held_out(const Link& link) const { return lot(link, 0) < held_share_; }
  [[nodiscard]] bool in_fold(const Link& link, std::int64_t fold) const;

  std::uint64_t key_;
  Graph whole_;
  bool directed_;  ///< As the encoder reads it.
  int folds_;
  LinkStretch shape_;
  std::vector<float> weights_;
  std::vector<Link> links_;
  float held_share_ = 0;
  std::vector<Question> questions_;
  std::vector<NodeId> answers_;
  std::optional<KnownAnswers> known_;
};

}  // namespace hopvec
