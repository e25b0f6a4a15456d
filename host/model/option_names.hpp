// What files call the values of each enumeration, in its order.
#pragma once

#include <array>

namespace hopvec {

inline constexpr std::array kAggregatorNames{"mean", "sum", "max", "max-pool", "gcn"};
inline constexpr std::array kCombineNames{"concat", "sum", "none"};
inline constexpr std::array kActivationNames{"identity", "relu", "tanh", "sigmoid"};
inline constexpr std::array kReadoutNames{"sum", "mean", "max"};
inline constexpr std::array kDecoderNames{"dot", "squared-distance", "classifier", "unary"};
inline constexpr std::array kLossNames{"squared", "logistic", "negative-sampling", "softmax",
                                       "spectral"};
inline constexpr std::array kUpdateRuleNames{"sgd", "adam"};

}  // namespace hopvec
