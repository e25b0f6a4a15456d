#include "host/model/option_fields.hpp"

#include <gtest/gtest.h>

#include <set>

namespace hopvec::test {
namespace {

struct Anything {
  template <typename T>
  operator T() const;
};

/// The most initialisers that the struct takes.
template <typename Options, typename... Given>
constexpr int members() {
  if constexpr (requires { Options{Given{}..., {}}; }) {
    return members<Options, Given..., Anything>();
  } else {
    return sizeof...(Given);
  }
}

/// One for each member, with a nested struct's members in its place.
template <typename Options>
int rows_due(const Options& /*options*/) {
  return members<Options>();
}
int rows_due(const WalkSimilarity& /*walks*/) {
  return members<WalkSimilarity>() - 1 + members<WalkBias>();
}
int rows_due(const CustomSimilarity& /*custom*/) {
  return members<CustomSimilarity>() - 1;  // Its callback cannot be stored.
}
int rows_due(const RoleSimilarity& roles) {
  return members<RoleSimilarity>() - 1 +
         std::visit([](const auto& signature) { return rows_due(signature); }, roles.signature);
}
int rows_due(const Method& method) {
  const auto of_part = [](const auto& part) { return rows_due(part); };
  return members<Method>() - 3 + members<Ranking>() + members<OptimizerOptions>() +
         members<NeighborSampling>() + std::visit(of_part, method.encoder) +
         std::visit(of_part, method.similarity);
}

template <typename... Types>
std::vector<std::variant<Types...>> alternatives(const std::variant<Types...>& /*any*/) {
  return {Types{}...};
}

std::vector<Method> every_shape() {
  std::vector<Method> methods;
  for (const Encoder& encoder : alternatives(Encoder{})) methods.push_back({.encoder = encoder});
  for (const Similarity& similarity : alternatives(Similarity{})) {
    methods.push_back({.similarity = similarity});
  }
  for (const auto& signature : alternatives(RoleSimilarity{}.signature)) {
    methods.push_back({.similarity = RoleSimilarity{signature}});
  }
  return methods;
}

TEST(OptionFields, EachMemberOfEachStructHasARowOfItsOwn) {
  for (Method method : every_shape()) {
    const Fields fields = fields_of(method);
    SCOPED_TRACE(fields[0].text() + " on " + fields[1].text());
    EXPECT_EQ(std::ssize(fields), rows_due(method));
    std::set<const void*> members_seen;
    std::set<std::string> keys;
    for (const Field& field : fields) {
      EXPECT_TRUE(field.kept == Field::Nowhere || keys.insert(field.key).second) << field.key;
      const auto expect_new = [&]<typename T>(const T& value) {
        if constexpr (std::is_pointer_v<T>) {
          EXPECT_TRUE(members_seen.insert(value).second) << field.key;
        }
      };
      std::visit(expect_new, field.value);
    }
  }
}

TEST(OptionFields, AChoiceSetsItsMember) {
  Method method{.encoder = AggregationEncoder{}};
  for (std::size_t row = 0; row < fields_of(method).size(); ++row) {
    Method changed = method;
    const Field field = fields_of(changed)[row];
    const auto* choice = std::get_if<Choice>(&field.value);
    for (std::size_t index = 0; choice != nullptr && index < choice->names.size(); ++index) {
      choice->choose(index);
      EXPECT_EQ(fields_of(changed)[row].text(), choice->names[index]) << field.key;
    }
  }
}

}  // namespace
}  // namespace hopvec::test
