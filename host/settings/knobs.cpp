// Most knobs come from a row of host/model/option_fields.cpp. Those that are written out here set
// several fields, or depend on another.
#include "host/settings/knobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "host/model/model_data.hpp"
#include "host/model/option_fields.hpp"
#include "host/sparse/sampled_block.hpp"

namespace hopvec::settings {
namespace {

using fmt::to_string;

constexpr int kMostLayers = 64;
constexpr int kMostDimensions = 1 << 16;

/// Any that are not here come last.
constexpr std::string_view kOrder =
    "--dimensions --walk-length --num-walks --window-size --p --q --negatives --order --steps "
    "--decay --contexts --normalize --hops --heat-scale --aggregator --heads --layers "
    "--dropout --scale-features --contraction --tolerance --first-order --surfing --fanout "
    "--batch-size --temperature --regularization --held-out "
    "--epochs --learning-rate --weight-decay --rare-classes ";

void add_field(const Field& field, std::vector<Knob>& knobs) {
  const auto add = [&](const char* value_name, std::string now, const auto& set) {
    knobs.push_back({{field.flag.names, value_name, field.flag.help, set}, std::move(now)});
  };
  const auto add_typed = [&]<typename T>(const T& target) {
    if constexpr (std::is_same_v<T, Choice>) {
      const std::vector<std::string>& words = field.flag.words;
      if (target.index >= words.size()) return;
      add("NAME", words[target.index], [=](const Value& to) { target.choose(to.index(words)); });
    } else if constexpr (std::is_same_v<T, bool*>) {
      add("yes|no", *target ? "yes" : "no", [=](const Value& to) {
        *target = to.index({"yes", "no"}) == 0;
      });
    } else if constexpr (std::is_integral_v<std::remove_pointer_t<T>>) {
      add("N", field.text(), [=](const Value& to) { *target = to.count(); });
    } else if constexpr (std::is_floating_point_v<std::remove_pointer_t<T>>) {
      const auto read = field.flag.range == Field::Positive   ? &Value::positive
                        : field.flag.range == Field::Fraction ? &Value::fraction
                                                              : &Value::not_negative;
      add("X", field.text(), [=](const Value& to) { *target = (to.*read)(); });
    } else {
      throw Error(field.flag.names + " sets a list, so it needs a knob of its own");
    }
  };
  if (!field.flag.names.empty()) std::visit(add_typed, field.value);
}

Knob dimensions(std::span<int> widths) {
  const auto set = [widths](const Value& to) {
    std::ranges::fill(widths, static_cast<int>(to.integer(1, kMostDimensions)));
  };
  return {{"--dimensions", "N", "Width of the embedding and of hidden layers", set},
          to_string(widths.back())};
}

Knob layers(std::vector<int>& widths, int extra) {
  const auto set = [&widths, extra](const Value& to) {
    widths.resize(to.integer(1 + extra, kMostLayers) - extra, int{widths.back()});
  };
  return {{"--layers", "N", "Layers, or rounds of aggregation", set},
          to_string(widths.size() + extra)};
}

Knob heads(int& count) {
  const auto set = [&count](const Value& to) { count = to.text == "auto" ? 0 : to.count(); };
  return {{"--heads", "N", "Attention heads; auto: the most, up to 8, that divide the width", set},
          count == 0 ? "auto" : to_string(count)};
}

Knob order(LookupEncoder& table) {
  const auto set = [&table](const Value& to) {
    table.context_table = to.index({"1", "2", "both"}) != 0;
    table.halves = to.text == "both";
  };
  return {{"--order", "NAME", "Proximity to keep: 1, 2 or both", set},
          table.halves ? "both" : to_string(table.context_table ? 2 : 1)};
}

Knob heat_scale(std::vector<float>& scales) {
  const auto set = [&scales](const Value& to) {
    const auto scale = static_cast<float>(to.positive());
    if (scale > 100) throw UsageError(to.flag + " is " + to.text + ", but must be at most 100");
    scales = {scale / 2, scale};
  };
  return {{"--heat-scale", "X", "How long heat spreads; half of it is used too", set},
          to_string(scales.back())};
}

Knob fanout(std::vector<int>& counts, const std::vector<int>& widths, int extra) {
  const auto set = [&counts, &widths, extra](const Value& to) {
    if (to.text == "all") return;
    for (std::size_t first = 0; first <= to.text.size();) {
      const std::size_t end = std::min(to.text.find(',', first), to.text.size());
      const Value count{"a number of --fanout", to.text.substr(first, end - first)};
      counts.push_back(static_cast<int>(count.integer(1, kMostFanout)));
      first = end + 1;
    }
    if (counts.size() == widths.size() + extra) return;
    throw UsageError(
        fmt::format("--fanout needs a number for each layer: it has {}, and --layers is {}",
                    counts.size(), widths.size() + extra));
  };
  return {{"--fanout", "N,N", "Train on mini-batches: neighbours drawn at each hop", set},
          counts.empty() ? "all" : to_string(fmt::join(counts, ","))};
}

/// Subgraphs always come in batches, and nodes only with `counts` of neighbours to draw.
Knob batch_size(int& size, const std::vector<int>* counts = nullptr) {
  const auto whole = [counts] { return counts != nullptr && counts->empty(); };
  const auto set = [&size, whole](const Value& to) {
    if (whole()) throw UsageError(to.flag + " has no effect without --fanout");
    size = to.count();
  };
  return {{"--batch-size", "N", "Nodes (default 1024), graphs or links in a step", set},
          whole() ? "" : to_string(size)};
}

Knob rounds(int& count) {
  const auto set = [&count](const Value& to) {
    count = static_cast<int>(to.integer(0, kMostLayers));
  };
  return {{"--layers", "N", "", set}, to_string(count)};
}

Knob links_in_step(Method& method) {
  const auto set = [&method](const Value& to) {
    method.batch_pairs = method.sampling.batch_size = to.count();
  };
  return {
      {"--batch-size", "N", "", set},
      to_string(method.sampling.fanout.empty() ? method.batch_pairs : method.sampling.batch_size)};
}

Knob temperature(float& value) {
  const auto set = [&value](const Value& to) { value = to.text == "auto" ? 0 : to.positive(); };
  return {
      {"--temperature", "X", "Divides the scores in training; auto: held-out edges choose", set},
      value == 0 ? "auto" : to_string(value)};
}

Knob weight_decay(float& decay, bool on_labels) {
  const auto set = [&decay, on_labels](const Value& to) {
    decay = to.text == "auto" && on_labels ? kDecayByLabels : to.not_negative();
  };
  return {{"--weight-decay", "X", "L2 penalty; in train, auto falls with more labels", set},
          decay == kDecayByLabels ? "auto" : to_string(decay)};
}

}  // namespace

std::size_t place_of(const Flag& knob) {
  return kOrder.find(knob.name() + ' ');
}

std::vector<Knob> knobs_of(Method& method) {
  std::vector<Knob> knobs{
      weight_decay(method.optimizer.weight_decay, method.decoder == Decoder::Classifier)};
  for (const Field& field : fields_of(method)) add_field(field, knobs);
  // A classifier of nodes adds a layer of its own to the encoder's.
  const int extra = std::holds_alternative<LabelSimilarity>(method.similarity) ? 1 : 0;
  const auto add_widths = [&](auto& encoder) {
    if constexpr (requires { encoder.widths; }) {
      knobs.insert(knobs.end(), {dimensions(encoder.widths), layers(encoder.widths, extra)});
    } else {
      knobs.push_back(dimensions({&encoder.dimensions, 1}));
    }
  };
  std::visit(add_widths, method.encoder);
  if (auto* table = std::get_if<LookupEncoder>(&method.encoder)) knobs.push_back(order(*table));
  if (attends(method.encoder)) {
    knobs.push_back(heads(std::get<AggregationEncoder>(method.encoder).heads));
  }
  if (auto* roles = std::get_if<RoleSimilarity>(&method.similarity)) {
    auto* wavelets = std::get_if<WaveletSignature>(&roles->signature);
    if (wavelets != nullptr) knobs.push_back(heat_scale(wavelets->scales));
  }
  if (auto* subgraphs = std::get_if<SubgraphLabelSimilarity>(&method.similarity)) {
    knobs.push_back(batch_size(subgraphs->batch_size));
  } else if (auto* stack = std::get_if<AggregationEncoder>(&method.encoder)) {
    knobs.push_back(fanout(method.sampling.fanout, stack->widths, extra));
    if (!ranks_edges(method)) {
      knobs.push_back(batch_size(method.sampling.batch_size, &method.sampling.fanout));
    }
  }
  if (ranks_edges(method)) {
    knobs.insert(knobs.end(), {links_in_step(method), temperature(method.ranking.temperature)});
    auto* table = std::get_if<LookupEncoder>(&method.encoder);
    if (table != nullptr && !has_relations(method.decoder)) knobs.push_back(rounds(table->rounds));
  }
  std::ranges::stable_sort(knobs, {}, place_of);
  return knobs;
}

}  // namespace hopvec::settings
