#include "resp/parser.h"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

namespace once::resp {
namespace {

using std::string_literals::operator""s;

// Feeds the pieces as a session does, and returns what it read: "[GET|k]" for each command, then
// the error, "HTTP", or "..." for an unfinished command.
std::string Read(const std::vector<std::string>& pieces, const Limits& limits = {},
                 bool authenticated = true) {
  Parser parser(limits);
  std::string transcript;
  std::string unread;
  for (const std::string& piece : pieces) {
    unread += piece;
    while (true) {
      Words words;
      const Parser::Result result = parser.Next(unread, authenticated, words);
      if (result.status != Parser::Status::kCommand) {
        EXPECT_TRUE(words.views.empty());
      }
      if (result.status == Parser::Status::kIncomplete) break;
      if (result.status == Parser::Status::kError) return transcript + parser.error();
      if (result.status == Parser::Status::kHttp) return transcript + "HTTP";
      transcript += '[';
      for (size_t i = 0; i < words.views.size(); ++i) {
        transcript.append(i > 0 ? "|" : "").append(words.views[i]);
      }
      transcript += ']';
      unread.erase(0, result.used);
    }
  }
  return unread.empty() ? transcript : transcript + "...";
}

std::vector<std::string> ByteByByte(const std::string& input) {
  std::vector<std::string> pieces;
  for (const char c : input) pieces.emplace_back(1, c);
  return pieces;
}

void ExpectAtEverySplit(const std::string& input, const std::string& expected,
                        const Limits& limits = {}, bool authenticated = true) {
  SCOPED_TRACE(input);
  ASSERT_EQ(Read(ByteByByte(input), limits, authenticated), expected);
  for (size_t i = 0; i <= input.size(); ++i) {
    for (size_t j = i; j <= input.size(); ++j) {
      ASSERT_EQ(Read({input.substr(0, i), input.substr(i, j - i), input.substr(j)}, limits,
                     authenticated),
                expected)
          << "split at " << i << " and " << j;
    }
  }
}

std::string Refused(const std::string& why) { return "ERR Protocol error: " + why; }

TEST(Parser, ReadsAPipelineOfBinaryWords) {
  ExpectAtEverySplit("*2\r\n$3\r\nGET\r\n$4\r\n\0\r\n*\r\n*2\r\n$4\r\nECHO\r\n$0\r\n\r\n*1\r\n$"s,
                     "[GET|\0\r\n*][ECHO|]..."s);
}

TEST(Parser, ReadsLengthsOfOneTwoAndThreeDigits) {
  for (const size_t size : {9U, 10U, 99U, 100U}) {
    const std::string word(size, 'w');
    ExpectAtEverySplit("*1\r\n$" + std::to_string(size) + "\r\n" + word + "\r\n", "[" + word + "]");
  }
}

TEST(Parser, TakesBlankLinesAndEmptyArraysAsNoWords) {
  ExpectAtEverySplit("\r\n\n*0\r\n*-1\r\nPING\n", "[][][][][PING]");
}

TEST(Parser, ReadsInlineCommandsWithQuotes) {
  ExpectAtEverySplit(" SET\tk  \"a b\\x41\\n\\\"\" 'it\\'s\\n' x\"y\" \"\"\r\n*1\r\n$1\r\nz\r\n",
                     "[SET|k|a bA\n\"|it's\\n|xy|][z]");
}

TEST(Parser, GivesRedissErrorsForMalformedInput) {
  for (const char* count : {"x", "", "+1", "01", "1 ", "3000000000", "9999999999999999999999999"}) {
    ExpectAtEverySplit("*"s + count + "\r\n", Refused("invalid multibulk length"));
  }
  for (const char* length : {"x", "", "-1", "04", "1\n", "600000000"}) {
    ExpectAtEverySplit("*1\r\n$"s + length + "\r\n", Refused("invalid bulk length"));
  }
  ExpectAtEverySplit("PING\r\n*1\r\n:1\r\n", "[PING]" + Refused("expected '$', got ':'"));
  ExpectAtEverySplit("*1\r\n$1\r\nab\r\n", Refused("invalid CRLF in request"));
  ExpectAtEverySplit("GET \"k\r\n", Refused("unbalanced quotes in request"));
  ExpectAtEverySplit("GET 'k'x\r\n", Refused("unbalanced quotes in request"));
}

TEST(Parser, RefusesWhatIsPastALimitBeforeItArrives) {
  const Limits limits = {.word_bytes = 5, .command_bytes = 30, .command_words = 3};
  ExpectAtEverySplit("*3\r\n$5\r\n12345\r\n$0\r\n\r\n$0\r\n\r\n", "[12345||]", limits);
  ExpectAtEverySplit("*4\r\n", Refused("invalid multibulk length"), limits);
  ExpectAtEverySplit("*1\r\n$6\r\n", Refused("invalid bulk length"), limits);
  ExpectAtEverySplit("*3\r\n$5\r\n12345\r\n$5\r\n12345\r\n$5\r\n", Refused("too big request"),
                     limits);
}

TEST(Parser, LimitsAnInlineCommand) {
  const std::string longest(kInlineBytes, 'w');
  EXPECT_EQ(Read({longest, "\n"}), "[" + longest + "]");
  EXPECT_EQ(Read({longest, "w"}), Refused("too big inline request"));
  EXPECT_EQ(Read({longest + "w\n"}), Refused("too big inline request"));
}

TEST(Parser, AllowsLittleBeforeAuthentication) {
  ExpectAtEverySplit("*10\r\n$16384\r\n", "...", {}, false);
  ExpectAtEverySplit("*11\r\n", Refused("unauthenticated multibulk length"), {}, false);
  ExpectAtEverySplit("*1\r\n$16385\r\n", Refused("unauthenticated bulk length"), {}, false);
}

TEST(Parser, RecognisesHttp) {
  for (const char* line : {"POST / HTTP/1.1", "post", "GET /x HTTP/1.0", "PUT /\" HTTP/1.1",
                           "PRI * HTTP/2.0", "Host: example", "host:example"}) {
    ExpectAtEverySplit(line + "\r\nFLUSHALL\r\n"s, "HTTP");
  }
  ExpectAtEverySplit("GET HTTP/1.1\r\nSET k HTTP/1.1\r\n", "[GET|HTTP/1.1][SET|k|HTTP/1.1]");
}

TEST(Parser, ReadsDamagedInputAlikeHoweverItIsSplit) {
  const std::string good =
      "*2\r\n$3\r\nGET\r\n$10\r\n0123456789\r\nSET 'k' \"v\"\r\n*1\r\n$0\r\n\r\n";
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string input = good;
    for (int i = 0; i < 2; ++i) input[random() % input.size()] = "*$\r\n-019 \"'\\x"[random() % 14];
    ASSERT_EQ(Read(ByteByByte(input)), Read({input})) << input;
  }
}

// Spoiling the bytes that were checked shows, with no clock, that they are not read again.
TEST(Parser, DoesNotGoBackOverAnUnfinishedCommand) {
  const Limits limits;
  Words words;
  Parser array(limits);
  ASSERT_EQ(array.Next("*3\r\n$1\r\na\r\n", true, words).status, Parser::Status::kIncomplete);
  EXPECT_EQ(array.Next("*??????????$1\r\nb\r\n", true, words).status, Parser::Status::kIncomplete);
  Parser line(limits);
  ASSERT_EQ(line.Next("GET k", true, words).status, Parser::Status::kIncomplete);
  EXPECT_EQ(line.Next("G\n\n\n\ney", true, words).status, Parser::Status::kIncomplete);
}

}  // namespace
}  // namespace once::resp
