#include <fmt/core.h>

#include <random>

#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

/// 300 nodes in 3 classes, on edges that say nothing of them.
class FeatureJobs : public Program {
 protected:
  void SetUp() override {
    std::mt19937_64 random(1);
    std::string edges;
    for (int edge = 0; edge < 900; ++edge)
      edges += fmt::format("{} {}\n", edge / 3, random() % 300);
    folder.write("edges.txt", edges);
    write("labels.csv", "node,label", "{node},{label}");
  }

  /// The rows are in no order, and `row` names what each holds.
  void write(const char* file, std::string text, std::string_view row) const {
    std::mt19937_64 random(2);
    const auto noise = [&] { return static_cast<double>(random() % 1000) / 1000; };
    for (int index = 0; index < 300; ++index) {
      const int node = index * 7 % 300;
      const int label = node % 3;
      const double signal = label + noise() / 2;
      const double other = noise();
      text +=
          "\n" + fmt::format(fmt::runtime(row), fmt::arg("index", index), fmt::arg("node", node),
                             fmt::arg("label", label), fmt::arg("noise", other),
                             fmt::arg("signal", signal), fmt::arg("time", 1.7e9 + signal),
                             fmt::arg("tiny", 1e-5 * signal), fmt::arg("income", 9e4 * other),
                             fmt::arg("gappy", index % 9 == 0 ? "" : fmt::format("{}", other)),
                             fmt::arg("city", index % 29), fmt::arg("first", label == 0));
    }
    folder.write(file, text + "\n");
  }

  Outcome train(const std::string& flags, const std::string& labels = "labels.csv") const {
    return succeed(
        "hopvec train --method sage --input edges.txt --features x.csv --epochs 100 "
        "--workers 1 --json --labels " +
        labels + " " + flags);
  }
};

TEST_F(FeatureJobs, AreLearntFromTablesAsPeopleKeepThem) {
  for (const auto& [header, row] : {
           std::pair("node,x,income", "{node},{signal},{income}"),
           {"node,time", "{node},{time}"},
           {"node,x,noise", "{node},{tiny},{noise}"},
           {"node,x,city", "{node},{time},c{city}"},
           {"node,plan,active,x", "{node},p{label},{first},{gappy}"},
           {",user,x", "{index},{node},{signal}"},
       }) {
    write("x.csv", header, row);
    EXPECT_GT(train("")["test_accuracy"], 0.9) << header;
  }
}

TEST_F(FeatureJobs, ScalingIsReportedAndCanBeTurnedOff) {
  write("x.csv", "node,x,income", "{node},{signal},{income}");
  EXPECT_NE(train("").err.find("feature scaling: 2 columns standardised"), std::string::npos);
  const Outcome unscaled = train("--scale-features no");
  EXPECT_NE(unscaled.err.find("feature scaling: none"), std::string::npos);
  EXPECT_LT(unscaled["test_accuracy"], 0.6);
}

TEST_F(FeatureJobs, TheLabelIsNoFeature) {
  write("x.csv", "id,noise,y", "{node},{noise},{label}");
  EXPECT_LT(train("", "./x.csv")["test_accuracy"], 0.6);
  EXPECT_LT(train("")["test_accuracy"], 0.6);
}

TEST_F(FeatureJobs, ASavedModelReadsItsColumnsAndItsGraphAsInTraining) {
  write("x.csv", "id,time,noise,city,y", "{node},{time},{gappy},c{city},{label}");
  train("--directed --model m --predictions trained.csv --output trained.npy", "x.csv");
  const std::string apply = "hopvec embed --model m --input edges.txt --workers 1 --features ";
  write("new.csv", "city,id,mail,noise,time", "c{city},{node},u{node},{gappy},{time}");
  for (const char* table : {"x.csv", "new.csv"}) {
    succeed(apply + table + " --predictions applied.csv --output applied.npy");
    EXPECT_EQ(folder.read("applied.csv"), folder.read("trained.csv"));
    EXPECT_TRUE(folder.read("applied.npy") == folder.read("trained.npy"));
  }
  write("new.csv", "id,time,noise,town", "{node},{time},{gappy},c{city}");
  EXPECT_TRUE(fails(apply + "new.csv --predictions p.csv", 1, "lacks the column \"city\""));
}

}  // namespace
}  // namespace hopvec::test
