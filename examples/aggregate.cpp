// One kernel on its own: each node of a path takes the mean of its neighbours.
#include <cstdio>
#include <hopvec/hopvec.hpp>

int main() {
  hopvec::Context context({.device = hopvec::choose_device("auto").device});
  const hopvec::Graph path({.nodes = 3, .sources = {0, 1}, .targets = {1, 2}});
  const hopvec::AggregationPlan plan(context, path.incoming(), {.reduce = hopvec::Reduce::Mean});

  const hopvec::Matrix<> x(context, hopvec::HostMatrix<>{3, 1, {1, 2, 4}}.view());
  hopvec::Matrix<> means(context, 3, 1);
  hopvec::aggregate(context, plan, x.view(), means.view());

  const hopvec::HostMatrix<> result = hopvec::to_host(context, means.view());
  std::printf("%g %g %g\n", result(0, 0), result(1, 0), result(2, 0));
}
