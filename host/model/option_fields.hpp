// A Method's options, field by field. Flags, model files and a run's identity are made from these.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "hopvec/method.hpp"

namespace hopvec {

/// A value that is one of several, by name.
struct Choice {
  std::vector<std::string> names;
  std::size_t index;
  std::function<void(std::size_t index)> choose;

  [[nodiscard]] std::string name() const { return names.at(index); }
};

/// The `names` are in the enumeration's order.
template <typename Enum>
Choice choice(Enum& value, std::vector<std::string> names) {
  return {std::move(names), static_cast<std::size_t>(value),
          [&value](std::size_t index) { value = static_cast<Enum>(index); }};
}
Choice readout_choice(Reduce& readout);
Choice decoder_choice(Decoder& decoder);
/// Choosing gives the encoder its defaults.
Choice type_choice(Encoder& encoder);

/// It points into the options that it was made from.
struct Field {
  enum Kept {
    Nowhere,
    InRun,   ///< In a run's identity.
    InModel  ///< There and in a saved model, which needs it to embed.
  };
  enum Range { Positive, NotNegative, Fraction };
  struct Flag {
    std::string names = {};  ///< Empty if no flag sets just this field.
    std::string help = {};
    Range range = Positive;               ///< A whole number is always positive.
    std::vector<std::string> words = {};  ///< For the first of a Choice's values.
  };

  std::string key;  ///< Its name in files, which may never change.
  std::variant<bool*, int*, std::int64_t*, float*, double*, std::vector<int>*, std::vector<float>*,
               Choice>
      value;
  Kept kept;
  Flag flag = {};

  [[nodiscard]] std::string text() const;
};

using Fields = std::vector<Field>;

Fields fields_of(Encoder& encoder);
/// Of all its parts.
Fields fields_of(Method& method);

}  // namespace hopvec
