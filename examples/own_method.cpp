// A method that hopvec never named: place the nodes of a path as far apart as their hop counts.
#include <cmath>
#include <cstdio>
#include <hopvec/hopvec.hpp>

int main() {
  constexpr hopvec::NodeId kNodes = 8;
  const auto squared_hops = [](int /*epoch*/, std::int64_t /*batch*/, hopvec::PairList& pairs) {
    for (hopvec::NodeId a = 0; a < kNodes; ++a) {
      for (hopvec::NodeId b = 0; b < a; ++b) {
        pairs.sources.push_back(a);
        pairs.targets.push_back(b);
        pairs.values.push_back(static_cast<float>((a - b) * (a - b)));
      }
    }
  };
  const hopvec::Method method{.encoder = hopvec::LookupEncoder{2, false},
                              .similarity = hopvec::CustomSimilarity{.fill = squared_hops},
                              .decoder = hopvec::Decoder::SquaredDistance,
                              .loss = hopvec::Loss::Squared,
                              .negatives = 0,
                              .optimizer = {.learning_rate = 0.05F},
                              .epochs = 1000};

  hopvec::Context context({.device = hopvec::choose_device("auto").device});
  hopvec::Trainer trainer(context, method, {.graph = hopvec::Graph({.nodes = kNodes})});
  trainer.fit();
  const hopvec::HostMatrix<> z = trainer.embeddings();
  std::printf("nodes 0 and 7 are %.1f apart\n", std::hypot(z(0, 0) - z(7, 0), z(0, 1) - z(7, 1)));
}
