#include "host/analysis/scatter_svg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "host/analysis/draws.hpp"
#include "host/io/text.hpp"

namespace hopvec::analysis {
namespace {

constexpr int kSide = 720;
constexpr int kMargin = 30;
constexpr int kTop = 76;
constexpr int kLegendWidth = 270;
constexpr std::size_t kMostPrintedNames = 80;
constexpr std::size_t kMostTooltips = 5000;

constexpr std::array<const char*, 16> kColors = {
    "#1f6fd0", "#f08200", "#1a9e55", "#d62c3b", "#8a56cc", "#17b3c4", "#8c5a2b", "#ec6fb8",
    "#a9b010", "#14306e", "#f3c623", "#0c5c4c", "#7d1340", "#8fbcf2", "#83d67e", "#f7a694"};
constexpr const char* kOtherColor = "#7d7d7d";
constexpr const char* kUnlabelledColor = "#c9c9c9";

struct Series {
  std::string name;
  const char* color;
  std::int64_t nodes = 0;
};

struct Coloring {
  std::vector<Series> series;
  std::vector<int> of_node;
};

/// As XML text, of at most `longest` characters. What XML forbids becomes U+FFFD.
std::string escaped(std::string_view text, std::size_t longest) {
  constexpr char32_t kReplacement = 0xFFFD;
  std::u32string letters(text.begin(), text.end());
  letters = io::decode_utf8(text).value_or(letters);
  if (letters.size() > longest) letters.replace(longest - 1, letters.size(), 1, U'…');
  std::string xml;
  for (char32_t letter : letters) {
    if (letter < ' ' || letter > 0x10FFFF || letter == 0xFFFE || letter == 0xFFFF) {
      letter = kReplacement;
    }
    const bool plain = letter != '&' && letter != '<' && letter != '>';
    xml += plain ? io::encode_utf8({&letter, 1}).value()
                 : fmt::format("&#{};", static_cast<int>(letter));
  }
  return xml;
}

Coloring color_nodes(const io::Labels& labels, std::int64_t nodes) {
  if (labels.classes.empty()) return {{{"", kColors[0], 0}}, std::vector<int>(nodes)};
  const Csr& rows = labels.of_nodes;
  std::vector<std::int64_t> sizes(rows.cols);
  for (const NodeId label : rows.indices) ++sizes[label];
  std::vector<int> commonest(rows.cols);
  std::iota(commonest.begin(), commonest.end(), 0);
  std::ranges::stable_sort(commonest, std::greater(), [&](int label) { return sizes[label]; });
  commonest.resize(std::min(commonest.size(), kColors.size()));
  std::ranges::sort(commonest);

  Coloring coloring{std::vector<Series>(kColors.size())};
  coloring.series.push_back(
      {io::counted(rows.cols - std::ssize(kColors), "other label"), kOtherColor});
  coloring.series.push_back({"no label", kUnlabelledColor});
  std::vector<int> places(rows.cols, kColors.size());
  for (int place = 0; place < std::ssize(commonest); ++place) {
    places[commonest[place]] = place;
    coloring.series[place] = {labels.classes[commonest[place]], kColors[place]};
  }
  for (std::int64_t node = 0; node < nodes; ++node) {
    const std::span own(rows.indices.data() + rows.offsets[node],
                        rows.indices.data() + rows.offsets[node + 1]);
    const int place = own.empty()
                          ? static_cast<int>(kColors.size()) + 1
                          : places[std::ranges::max(own, {}, [&](NodeId c) { return sizes[c]; })];
    coloring.of_node.push_back(place);
    ++coloring.series[place].nodes;
  }
  return coloring;
}

/// One scale for both axes, so that distances keep their proportions.
std::vector<Point> fit_to_canvas(std::vector<Point> points) {
  const auto [left, right] = std::ranges::minmax(points, {}, &Point::x);
  const auto [low, high] = std::ranges::minmax(points, {}, &Point::y);
  const float scale = kSide / std::max({right.x - left.x, high.y - low.y, 1e-20F});
  for (Point& point : points) {
    point = {kMargin + kSide / 2.0F + scale * (point.x - (left.x + right.x) / 2),
             kTop + kSide / 2.0F - scale * (point.y - (low.y + high.y) / 2)};
  }
  return points;
}

std::string circles(const std::vector<Point>& points, std::span<const NodeId> nodes,
                    const Coloring& coloring, const io::Names& names, double radius) {
  std::string svg;
  for (const NodeId node : nodes) {
    svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" fill="{}">)", points[node].x,
                       points[node].y, radius, coloring.series[coloring.of_node[node]].color);
    svg += fmt::format("<title>{}</title></circle>\n", escaped(names[node], 200));
  }
  return svg;
}

/// A dot is a stroke of no length, and many share a path. The colours take turns in rounds, so that
/// none buries another.
std::string dots(const std::vector<Point>& points, std::span<const NodeId> nodes,
                 const Coloring& coloring, double radius) {
  constexpr std::size_t kDotsInRound = 2000;
  std::string svg = fmt::format(
      "<g fill=\"none\" stroke-linecap=\"round\" stroke-opacity=\"0.7\" stroke-width=\"{:.1f}\">\n",
      2 * radius);
  for (std::size_t first = 0; first < nodes.size(); first += kDotsInRound) {
    std::vector<std::string> paths(coloring.series.size());
    for (const NodeId node : nodes.subspan(first, std::min(kDotsInRound, nodes.size() - first))) {
      paths[coloring.of_node[node]] +=
          fmt::format("M{:.1f} {:.1f}h0", points[node].x, points[node].y);
    }
    for (std::size_t place = 0; place < paths.size(); ++place) {
      if (paths[place].empty()) continue;
      svg += fmt::format("<path stroke=\"{}\" d=\"{}\"/>\n", coloring.series[place].color,
                         paths[place]);
    }
  }
  return svg + "</g>\n";
}

std::string printed_names(const std::vector<Point>& points, const io::Names& names) {
  std::string svg;
  for (std::size_t node = 0; node < points.size(); ++node) {
    const bool on_right = points[node].x > kMargin + 0.75 * kSide;
    svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" font-size="11" text-anchor="{}">{}</text>)"
                       "\n",
                       points[node].x + (on_right ? -8 : 8), points[node].y + 4,
                       on_right ? "end" : "start", escaped(names[node], 24));
  }
  return svg;
}

std::string legend(const Coloring& coloring) {
  constexpr int kLeft = kSide + 2 * kMargin;
  std::string svg;
  int y = kTop + 10;
  for (const Series& series : coloring.series) {
    if (series.nodes == 0) continue;
    svg += fmt::format(R"(<rect x="{}" y="{}" width="13" height="13" rx="3" fill="{}"/>)"
                       R"(<text x="{}" y="{}">{} <tspan fill="#666">({})</tspan></text>)"
                       "\n",
                       kLeft, y - 11, series.color, kLeft + 21, y, escaped(series.name, 22),
                       series.nodes);
    y += 23;
  }
  return svg;
}

}  // namespace

std::string scatter_svg(const Scatter& scatter) {
  const std::vector<Point> points = fit_to_canvas(scatter.points);
  const Coloring coloring = color_nodes(scatter.labels, std::ssize(points));
  std::vector<NodeId> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  Draws(0).shuffle(order);
  // Nodes with no colour of their own go underneath.
  std::stable_partition(order.begin(), order.end(),
                        [&](NodeId node) { return coloring.of_node[node] >= std::ssize(kColors); });
  const double radius = std::clamp(140 / std::sqrt(static_cast<double>(points.size())), 0.7, 5.0);
  const int width = kSide + 2 * kMargin + (scatter.labels.classes.empty() ? 0 : kLegendWidth);

  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="13" fill="#222">
<rect width="{0}" height="{1}" fill="#fff"/>
<text x="{2}" y="30" font-size="18" font-weight="bold">{3}</text>
<text x="{2}" y="51" fill="#666">{4}</text>
<g fill-opacity="0.8">
)",
      width, kTop + kSide + kMargin, kMargin, escaped(scatter.title, 60),
      escaped(scatter.caption, 200));
  svg += points.size() <= kMostTooltips ? circles(points, order, coloring, scatter.names, radius)
                                        : dots(points, order, coloring, radius);
  svg += "</g>\n";
  if (points.size() <= kMostPrintedNames) svg += printed_names(points, scatter.names);
  return svg + legend(coloring) + "</svg>\n";
}

}  // namespace hopvec::analysis
