#include <gtest/gtest.h>

#include <cmath>

#include "host/analysis/nearest.hpp"
#include "host/analysis/scatter_svg.hpp"
#include "host/graph/generate.hpp"

namespace hopvec::analysis {
namespace {

float distance(Point a, Point b) {
  return std::hypot(a.x - b.x, a.y - b.y);
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (std::size_t at = text.find(part); at < text.size(); at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(Nearest, RanksByCosineAndBreaksTiesByRow) {
  Context context;
  const Matrix<> unit = unit_rows(context, {5, 2, {1, 0, 0, 0, 30, 40, -1, 0, 0, 9}});
  const auto matches = nearest_rows(context, unit.view().row_block(0, 1), unit.view(), 3).values;
  EXPECT_EQ(matches[0].row, 0);
  EXPECT_EQ(matches[1].row, 2);
  EXPECT_FLOAT_EQ(matches[1].score, 0.6F);
  EXPECT_EQ(matches[2].row, 1);
}

TEST(Layout, PrincipalComponentsKeepTheShapeOfAPlane) {
  Context context;
  // A rectangle of 10 by 5, tilted and off centre.
  const auto points =
      principal_components(context, {4, 3, {9, 9, 9, 15, 17, 9, 9, 9, 14, 15, 17, 14}});
  EXPECT_NEAR(std::abs((points[0].x - points[1].x) / (points[0].y - points[2].y)), 2, 1e-4);
  EXPECT_NEAR(points[0].x, points[2].x, 1e-4);
  EXPECT_NEAR(points[0].y, points[1].y, 1e-4);
}

TEST(Layout, KeepsCommunitiesApartWithAndWithoutLandmarks) {
  Context context;
  const auto community = planted_partition({.nodes = 400, .communities = 8}).community;
  for (const std::int64_t landmarks : {400, 150}) {
    const auto points =
        neighbor_layout(context, community_features(community, 64, 2, 0), {.landmarks = landmarks});
    int beside_own = 0;
    for (int node = 0; node < 400; ++node) {
      int nearest = node == 0 ? 1 : 0;
      for (int other = 0; other < 400; ++other) {
        const bool nearer =
            distance(points[node], points[other]) < distance(points[node], points[nearest]);
        if (other != node && nearer) nearest = other;
      }
      beside_own += community[nearest] == community[node];
    }
    EXPECT_GE(beside_own, 392) << landmarks;
  }
}

TEST(Layout, IsFiniteForTinyAndFlatEmbeddings) {
  Context context;
  for (const std::int64_t rows : {1, 2, 30}) {
    const auto flat = HostMatrix<>::zeros(rows, 1);
    for (const auto& points :
         {neighbor_layout(context, flat), principal_components(context, flat)}) {
      ASSERT_EQ(std::ssize(points), rows);
      for (const Point point : points) EXPECT_TRUE(std::isfinite(point.x + point.y));
    }
  }
}

TEST(ScatterSvg, NamesStayText) {
  const std::string svg = scatter_svg({"<b>",
                                       "a & b",
                                       {{0, 0}, {1, 1}},
                                       {"<script>", "x\x01\xFF"},
                                       {{"</text>"}, {2, 1, {0, 1, 1}, {0}}, 1}});
  EXPECT_EQ(occurrences(svg, "<b>") + occurrences(svg, "<script") + occurrences(svg, "\x01") +
                occurrences(svg, "\xFF") + occurrences(svg, "& "),
            0);
  EXPECT_EQ(occurrences(svg, "&#60;script&#62;"), 2);
  EXPECT_EQ(occurrences(svg, "<text"), occurrences(svg, "</text>"));
  EXPECT_EQ(occurrences(svg, "no label"), 1);
}

TEST(ScatterSvg, DrawsEveryNodeOfALargeEmbeddingInASmallFile) {
  constexpr int kNodes = 20000;
  Scatter scatter{
      "", "", {}, io::positional_names(kNodes), {io::positional_names(40), {kNodes, 40}}};
  for (int node = 0; node < kNodes; ++node) {
    scatter.points.push_back({std::sin(0.1F * node), std::cos(0.37F * node)});
    scatter.labels.of_nodes.indices.push_back(node % 40);
    scatter.labels.of_nodes.offsets.push_back(node + 1);
  }
  const std::string svg = scatter_svg(scatter);
  EXPECT_EQ(occurrences(svg, "h0"), kNodes);
  EXPECT_EQ(occurrences(svg, "24 other labels"), 1);
  EXPECT_LT(svg.size(), 16 * kNodes);
}

}  // namespace
}  // namespace hopvec::analysis
