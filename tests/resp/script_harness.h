#ifndef ONCE_TESTS_RESP_SCRIPT_HARNESS_H_
#define ONCE_TESTS_RESP_SCRIPT_HARNESS_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "resp/harness.h"

namespace once::resp {

class ScriptTest : public RespTest {
 protected:
  // Each is a script and what it should give.
  using Cases = std::initializer_list<std::pair<std::string_view, std::string>>;

  std::string Eval(std::string_view source) { return Run({"EVAL", source, "0"}); }
  std::string Load(std::string_view source) { return Bulks(Run({"SCRIPT", "LOAD", source})).at(0); }

  void ExpectReplies(Cases cases) {
    for (const auto& [source, reply] : cases) EXPECT_EQ(Eval(source), reply) << source;
  }

  // Each reply is a single error that contains the text.
  void ExpectErrors(Cases cases) {
    for (const auto& [source, text] : cases) {
      const std::string reply = Eval(source);
      EXPECT_TRUE(reply.starts_with('-') && reply.find('\n') == reply.size() - 1 &&
                  reply.find(text) != std::string::npos)
          << source.substr(0, 200) << " gave " << reply.substr(0, 200);
    }
  }
};

}  // namespace once::resp

#endif  // ONCE_TESTS_RESP_SCRIPT_HARNESS_H_
