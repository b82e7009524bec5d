#include "resp/floats.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

namespace once::resp {
namespace {

TEST(Floats, ADoubleHasTheDigitsThatRedisGivesIt) {
  for (const char* text : {"0", "-0", "inf", "-inf", "0.1", "-12.5", "0.0001", "1.234e-5", "1e+21",
                           "4611686018427387904", "9223372036854776000", "1.2345671234567e+6",
                           "99999999999999990000000", "5e-324"}) {
    EXPECT_EQ(DoubleText(std::strtod(text, nullptr)).view(), text);
  }
}

TEST(Floats, EveryDoubleReadsBackTheSame) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 50'000; ++i) {
    const auto number = std::bit_cast<double>(random());
    if (std::isnan(number)) continue;
    ASSERT_EQ(ParseDouble(DoubleText(number).view()), number);
  }
}

TEST(Floats, ShortDecimalsAreReadAndWrittenAsTheCLibraryDoes) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 20'000; ++i) {
    std::string text = std::to_string(random() >> random() % 64);
    text.insert(random() % (text.size() + 1), ".");
    const long double number = std::strtold(text.c_str(), nullptr);
    ASSERT_EQ(ParseDouble(text), std::strtod(text.c_str(), nullptr)) << text;
    ASSERT_EQ(ParseLongDouble(text), number) << text;

    std::string printed(64, '\0');
    printed.resize(std::snprintf(printed.data(), printed.size(), "%.17Lf", number));
    printed.erase(printed.find_last_not_of('0') + 1);
    if (printed.ends_with('.')) printed.pop_back();
    ASSERT_EQ(FormatLongDouble(number), printed);
  }
}

TEST(Floats, OnlyABoundMayBeEmptyOrPaddedOrOutOfRange) {
  for (const char* text : {"", " 1", "1e400", "1e-400"}) {
    EXPECT_FALSE(ParseDouble(text)) << text;
    EXPECT_TRUE(ParseScoreBound(text)) << text;
  }
  for (const char* text : {"nan", "1 ", ".", "-", "1.2.3", "+-1"}) {
    EXPECT_FALSE(ParseDouble(text) || ParseScoreBound(text) || ParseLongDouble(text)) << text;
  }
}

}  // namespace
}  // namespace once::resp
