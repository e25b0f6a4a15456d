// The flags that change a Method.
#pragma once

#include "hopvec/method.hpp"
#include "host/settings/flags.hpp"

namespace hopvec::settings {

/// It writes to the method that it was made from, which must outlive it.
struct Knob : Flag {
  std::string value;  ///< As it was then. Empty if the other settings leave it no effect.
};

/// One for each option that the method has, in the order in which they are listed and applied.
std::vector<Knob> knobs_of(Method& method);
/// A knob's place in that order.
std::size_t place_of(const Flag& knob);

}  // namespace hopvec::settings
