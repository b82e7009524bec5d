// Times a remote store from one thread.
//
//   remote-bench PORT [cluster]
//
// On a lone server, raw hiredis sends the same commands, with its keys made beforehand. The
// workloads take turns in short rounds, and each figure is the median round's.

#include <hiredis.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "once/remote.h"
#include "remote/layout.h"
#include "remote/scripts.h"
#include "store/random.h"

namespace {

using namespace std::chrono_literals;

constexpr std::size_t kTokens = 1000;
constexpr int kRounds = 31;
constexpr char kOwner[] = "user_001";

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "%s failed\n", what);
  std::exit(1);
}

class Timings {
 public:
  void Time(const std::string& name, auto work) {
    const auto began = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - began;
    micros_[name].push_back(took.count() / kTokens);
  }

  void Compare(const std::string& name, const std::string& baseline) {
    std::printf("%-12s %6.2f us a token; %-12s %6.2f us; %5.2fx as fast\n", name.c_str(),
                Median(name), baseline.c_str(), Median(baseline), Median(baseline) / Median(name));
  }

 private:
  double Median(const std::string& name) {
    std::vector<double>& rounds = micros_.at(name);
    std::ranges::sort(rounds);
    return rounds[rounds.size() / 2];
  }

  std::map<std::string, std::vector<double>> micros_;
};

void StoreRound(const once::Tokens& store, Timings& timings) {
  std::vector<once::Token> tokens(kTokens);
  timings.Time("Issue", [&] {
    for (once::Token& token : tokens) token = store.Issue(kOwner, 5min).value();
  });
  timings.Time("Consume", [&] {
    for (const once::Token& token : tokens) Require(store.Consume(token, kOwner).won(), "Consume");
  });
  tokens = store.IssueMany(kOwner, 5min, kTokens).value();
  timings.Time("ConsumeMany", [&] {
    Require(std::ranges::all_of(store.ConsumeMany(tokens, kOwner), &once::Outcome::won), "a batch");
  });
}

void RawCall(redisContext& context, std::initializer_list<const char*> words, int reply_type) {
  auto* const reply = static_cast<redisReply*>(redisCommandArgv(
      &context, static_cast<int>(words.size()), const_cast<const char**>(words.begin()), nullptr));
  Require(reply != nullptr && reply->type == reply_type &&
              (reply_type != REDIS_REPLY_INTEGER || reply->integer == 1),
          *words.begin());
  freeReplyObject(reply);
}

void RawRound(redisContext& context, Timings& timings) {
  const once::remote::Layout layout("once:");
  const char* const script = once::remote::ConsumeScript().sha1.c_str();  // The store loaded it.
  std::vector<std::string> keys(kTokens);
  for (std::string& key : keys) key = layout.TokenKey(once::internal::RandomToken()).text;
  timings.Time("raw SET", [&] {
    for (const std::string& key : keys) {
      RawCall(context, {"SET", key.c_str(), kOwner, "PX", "300000"}, REDIS_REPLY_STATUS);
    }
  });
  timings.Time("raw EVALSHA", [&] {
    for (const std::string& key : keys) {
      RawCall(context, {"EVALSHA", script, "1", key.c_str(), kOwner}, REDIS_REPLY_INTEGER);
    }
  });
}

}  // namespace

int main(int argc, char** argv) {
  Require(argc >= 2, "reading the port");
  const bool lone = argc == 2;
  const once::Store store = once::Connect(std::string("redis://127.0.0.1:") + argv[1]).value();
  const std::unique_ptr<redisContext, void (*)(redisContext*)> raw(
      redisConnect("127.0.0.1", std::atoi(argv[1])), redisFree);
  Require(raw != nullptr && raw->err == 0, "connecting");

  Timings timings;
  for (int round = 0; round < kRounds; ++round) {
    StoreRound(store.tokens(), timings);
    if (lone) RawRound(*raw, timings);
  }
  if (lone) {
    timings.Compare("Issue", "raw SET");
    timings.Compare("Consume", "raw EVALSHA");
  }
  timings.Compare("ConsumeMany", "Consume");
}
