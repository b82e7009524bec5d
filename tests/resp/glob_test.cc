#include "resp/glob.h"

#include <gtest/gtest.h>

#include <string>

namespace once::resp {
namespace {

TEST(Glob, KnowsWildcardsClassesAndEscapes) {
  const struct {
    std::string_view pattern, matches, misses;
  } cases[] = {{"", "", "a"},
               {"a*", "a", "ba"},
               {"*a*b", "xaxab", "xaxba"},
               {"a?c", "abc", "ac"},
               {"[abc]", "b", "d"},
               {"[^abc]", "d", "b"},
               {"[a-c]x", "bx", "-x"},
               {"[c-a]", "b", "d"},
               {"[\\]]", "]", "\\"},
               {"\\*", "*", "a"},
               {"a\\", "a\\", "a"},
               {"[ab", "b", "[ab"},
               {"[a-\xff]", "\x80", "A"}};
  for (const auto& [pattern, matches, misses] : cases) {
    EXPECT_TRUE(GlobMatches(pattern, matches)) << pattern;
    EXPECT_FALSE(GlobMatches(pattern, misses)) << pattern;
  }
}

TEST(Glob, ManyStarsDoNotTakeExponentialTime) {
  std::string pattern;
  for (int i = 0; i < 200; ++i) pattern += "a*";
  EXPECT_FALSE(GlobMatches(pattern + "b", std::string(10'000, 'a')));
}

}  // namespace
}  // namespace once::resp
