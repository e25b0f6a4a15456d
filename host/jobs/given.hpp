// What a program may give in place of a file, as a Value's data. Its memory outlasts the job.
#pragma once

#include <variant>

#include "hopvec/model.hpp"
#include "host/io/frame.hpp"

namespace hopvec::jobs {

/// The nodes are fixed, as a matrix's are.
struct GivenEdges {
  EdgeArrays arrays;
  io::Names names = {};  ///< Or else their numbers.
};

/// Only floats may lie on the job's GPU.
struct GivenRows {
  std::variant<MatrixView<const float>, MatrixView<const double>, Csr> values;
  std::vector<std::string> names = {};  ///< Of embeddings, in any order. Or else their numbers.
};

using Given = std::variant<io::Frame, GivenEdges, GivenRows, Model>;

}  // namespace hopvec::jobs
