#include "hopvec/ops/dense.hpp"
#include "tests/cuda/stream_test.hpp"
#include "tests/support/errors.hpp"

namespace hopvec::test {
namespace {

/// A step that adds 1 to a total, by way of scratch and cuBLAS.
struct Tally {
  explicit Tally(const Context& on) : context(on) { zero(context, total.view()); }

  void add() {
    ++calls;
    auto* scratch = reinterpret_cast<float*>(backend_of(context).scratch(sizeof(float)));
    const MatrixView<float> staged{scratch, 1, 1, 1, context.device()};
    copy(context, one.view(), staged);
    matmul(context, staged, one.view(), total.view(), {.accumulate = true});
  }

  void replay(int times) {
    for (int i = 0; i < times; ++i) step();
  }

  float read() { return to_host(context, total.view())(0, 0); }

  Context context;
  Matrix<> one{context, HostMatrix<>{1, 1, {1}}.view()};
  Matrix<> total{context, 1, 1};
  int calls = 0;
  std::function<void()> step = backend_of(context).replayable([this] { add(); });
};

using Replay = StreamTest;

TEST_F(Replay, RunsOnceRecordsOnceAndThenOnlyReplaysOnAnyStream) {
  for (const Context& context : {tested, tested_context(), tested_context({.stream = nullptr})}) {
    Tally tally(context);
    tally.replay(5);
    EXPECT_EQ(tally.read(), 5);
    EXPECT_EQ(tally.calls, 2);
  }
}

TEST_F(Replay, RecordsAgainAfterScratchMoves) {
  Context context = tested_context();
  Tally tally(context);
  tally.replay(3);
  backend_of(context).scratch(1 << 20);
  tally.replay(3);
  EXPECT_THROW(backend_of(context).scratch(std::size_t{1} << 55), OutOfMemory);
  tally.replay(3);
  EXPECT_EQ(tally.read(), 9);
  EXPECT_EQ(tally.calls, 6);
}

TEST_F(Replay, RecordsAgainAfterTuning) {
  Tally tally(tested);
  tally.replay(3);
  const kernels::TuningChoice choice = backend_of(tested).tuning_choices().front();
  backend_of(tested).tune(choice.name, choice.candidates.front());
  tally.replay(3);
  EXPECT_EQ(tally.read(), 6);
  EXPECT_EQ(tally.calls, 4);
}

TEST_F(Replay, JoinsAnEnclosingRecording) {
  Tally tally(tested);
  const auto twice = backend_of(tested).replayable([&] { tally.replay(2); });
  for (int i = 0; i < 3; ++i) twice();
  EXPECT_EQ(tally.read(), 6);
}

TEST_F(Replay, RefusesAStepThatWaitsOrAllocatesAndRecovers) {
  Context context = tested_context();
  const std::function<void()> mistakes[]{[&] { context.synchronize(); },
                                         [&] { Buffer<float>(context, 1); }};
  for (const auto& mistake : mistakes) {
    Tally tally(context);
    const auto step = backend_of(context).replayable([&] {
      tally.add();
      mistake();
    });
    step();
    EXPECT_TRUE(fails_with("stream is capturing", step));
    tally.replay(3);
    EXPECT_EQ(tally.read(), 4);
  }
}

}  // namespace
}  // namespace hopvec::test
