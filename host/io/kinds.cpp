// What a header's words say about the things in its columns.
#include <algorithm>
#include <string>
#include <vector>

#include "host/io/header.hpp"
#include "host/io/text.hpp"

namespace hopvec::io {
namespace {

using Words = std::vector<std::string>;

/// These say which end a column is, or what form its names take, but not what they name.
constexpr std::string_view kEmptyWords =
    " source src target tgt trg dst dest destination origin orig from to start end begin head tail "
    "subject object first second one two left right row col column in out input output home away "
    "before after prev previous next old new up down upstream downstream lhs rhs who whom "
    "id ids idx index name key no num number code label node nodes vertex nid token int long float "
    "string unnamed ";
/// Each of these is something that one thing can be to another of its kind.
constexpr std::string_view kRelatives =
    " friend partner neighbor neighbour parent child follow follower followee followed following "
    "manager boss supervisor mentor advisor peer contact other alter coauthor collaborator spouse "
    "colleague sender receiver recipient cited citing cites reference link linked related similar "
    "connection dependency predecessor successor ancestor descendant winner loser opponent ";

bool is_in(std::string_view list, std::string_view word) {
  return list.find(std::string(" ").append(word).append(" ")) != std::string_view::npos;
}

/// "fromUserID_2" is from, user and id.
Words words_of(std::string_view name) {
  const auto is_upper = [&](std::size_t at) { return name[at] >= 'A' && name[at] <= 'Z'; };
  const auto is_lower = [&](std::size_t at) {
    return at < name.size() && ((name[at] >= 'a' && name[at] <= 'z') || (name[at] & 0x80) != 0);
  };
  Words words;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (!is_upper(at) && !is_lower(at)) continue;
    const bool goes_on = at > 0 && (is_lower(at) ? is_lower(at - 1) || is_upper(at - 1)
                                                 : is_upper(at - 1) && !is_lower(at + 1));
    if (!goes_on) words.emplace_back();
    words.back() += lower_case(name.substr(at, 1));
  }
  return words;
}

/// The words that say what is named, also where they were run together, as in "fromuserid".
Words nouns_of(std::string_view name) {
  Words nouns;
  for (const std::string& whole : words_of(name)) {
    std::string_view word = whole;
    if (word.size() == 1 || is_in(kEmptyWords, word)) continue;
    if (word.ends_with("id")) word.remove_suffix(2);
    for (const std::string_view end : {"from", "to", "source", "target", "src", "dst"}) {
      if (word.starts_with(end) && word.size() > end.size()) word.remove_prefix(end.size());
    }
    if (!is_in(kEmptyWords, word)) nouns.emplace_back(word);
  }
  return nouns;
}

/// Payer and payee have one root.
std::string_view root_of(std::string_view word) {
  for (const std::string_view ending : {"er", "or", "ee", "ed", "ing", "s"}) {
    if (word.ends_with(ending)) return word.substr(0, word.size() - ending.size());
  }
  return word;
}

bool is_relative(std::string_view word) {
  return is_in(kRelatives, word) || is_in(kRelatives, root_of(word));
}

}  // namespace

bool name_two_kinds(std::string_view first, std::string_view second) {
  const Words a = nouns_of(first);
  const Words b = nouns_of(second);
  if (std::ranges::any_of(a, is_relative) || std::ranges::any_of(b, is_relative)) return false;
  if (a.empty() || b.empty()) return a.size() != b.size();
  // The last words name the thing: a paper and a reviewed paper are both papers.
  const auto [in_a, in_b] =
      std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend(),
                    [](const auto& x, const auto& y) { return root_of(x) == root_of(y); });
  return in_a != a.rend() && in_b != b.rend();
}

}  // namespace hopvec::io
