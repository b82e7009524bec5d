// The rules of tokens and keys are restated by the shortcuts of a store in memory, by the remote
// store's commands and scripts, and by the server's commands. This plays the same random calls
// against each, and holds them to the answers of a store on a folder, which runs the rules.

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/random.h"
#include "durable/durable_log.h"
#include "journal/folder.h"
#include "remote/connection.h"
#include "remote/stores.h"
#include "rules/checks.h"
#include "support/fake_time.h"

namespace once {
namespace {

using namespace std::chrono_literals;
using std::string;
using std::chrono::milliseconds;

// One shard, so that a few thousand entries make it grow and overflow its buckets.
const Options kOneShard = {.shards = 1};

// Time moves in whole seconds, so a live entry always has at least this long left.
constexpr milliseconds kLeastLife = 900ms;

// An answer is 'W' for won, 'R' for refused or 'E' for a bad argument, once for each token or key.
string Letter(const absl::Status& failure) {
  return absl::IsInvalidArgument(failure) ? "E" : failure.ToString();
}
string Letter(const Outcome& outcome) {
  if (outcome.error()) return Letter(outcome.status());
  return outcome.won() ? "W" : "R";
}

// Makes the calls through the library.
class Player {
 public:
  Player(string its_name, Store store) : name(std::move(its_name)), store_(std::move(store)) {}
  virtual ~Player() = default;

  virtual string Issue(const string& owner, milliseconds ttl) {
    const absl::StatusOr<Token> token = store_.tokens().Issue(owner, ttl);
    if (token.ok()) tokens.push_back(*token);
    return token.ok() ? "W" : Letter(token.status());
  }
  virtual string Consume(const Token& token, const string& owner) {
    return Letter(store_.tokens().Consume(token, owner));
  }
  virtual string ConsumeText(const string& text, const string& owner) {
    return Letter(store_.tokens().Consume(text, owner));
  }
  // `owners` has one owner for each token, or one for all.
  virtual string ConsumeMany(const std::vector<Token>& batch, const std::vector<string>& owners) {
    const std::vector<std::string_view> views(owners.begin(), owners.end());
    string answer;
    for (const Outcome& outcome : views.size() == 1 ? store_.tokens().ConsumeMany(batch, views[0])
                                                    : store_.tokens().ConsumeMany(batch, views)) {
      answer += Letter(outcome);
    }
    return answer;
  }
  virtual string Revoke(const Token& token) { return Letter(store_.tokens().Revoke(token)); }
  virtual string Claim(const string& key, const string& value, Ttl ttl) {
    return Letter(store_.keys().Claim(key, value, ttl));
  }
  virtual string CompareAndDelete(const string& key, const string& value) {
    return Letter(store_.keys().CompareAndDelete(key, value));
  }

  const string name;
  // Each store draws its own tokens, so a call names one by its place here. No store has the first.
  std::vector<Token> tokens = {internal::RandomToken()};

 private:
  Store store_;
};

string UrlOf(const Server& server) { return "redis://127.0.0.1:" + std::to_string(server.port()); }

// Makes the calls as commands.
class RespPlayer : public Player {
 public:
  RespPlayer(const Store& store, const Server& server) : Player("RESP", store) {
    const auto settings = remote::Settings::From(UrlOf(server), {.timeout = kPatience}).value();
    connection_ = remote::Connection::Open(settings.url.address, settings).value();
  }

  string Issue(const string& owner, milliseconds ttl) override {
    const remote::Reply reply = Call({"ONCE.ISSUE", owner, std::to_string(ttl.count())});
    if (reply.text()) tokens.push_back(Token::Parse(*reply.text()).value());
    return LetterOf(reply);
  }
  string Consume(const Token& token, const string& owner) override {
    return ConsumeText(token.ToString(), owner);
  }
  string ConsumeText(const string& text, const string& owner) override {
    return LetterOf(Call({"ONCE.CONSUME", text, owner}));
  }
  string ConsumeMany(const std::vector<Token>& batch, const std::vector<string>& owners) override {
    for (std::size_t i = 0; i < batch.size(); ++i) {
      connection_->Queue({"ONCE.CONSUME", batch[i].ToString(), owners[i % owners.size()]});
    }
    EXPECT_TRUE(connection_->Flush().ok());
    string answer;
    for (std::size_t i = 0; i < batch.size(); ++i)
      answer += LetterOf(connection_->Receive().value());
    return answer;
  }
  string Revoke(const Token& token) override {
    return LetterOf(Call({"ONCE.REVOKE", token.ToString()}));
  }
  string Claim(const string& key, const string& value, Ttl ttl) override {
    return LetterOf(ttl ? Call({"SET", key, value, "NX", "PX", std::to_string(ttl->count())})
                        : Call({"SET", key, value, "NX"}));
  }
  string CompareAndDelete(const string& key, const string& value) override {
    return LetterOf(Call({"DELIFEQ", key, value}));
  }

 private:
  static string LetterOf(const remote::Reply& reply) {
    if (reply.error_code() == "ERR") return "E";
    if (reply.text() || reply.integer() == 1) return "W";
    return reply.nil() || reply.integer() == 0 ? "R" : reply.Unexpected().ToString();
  }
  remote::Reply Call(std::initializer_list<std::string_view> words) {
    return connection_->Call(words).value();
  }

  std::unique_ptr<remote::Connection> connection_;
};

struct Call {
  string kind;
  std::function<string(Player&)> play;
};

class RandomCalls {
 public:
  Call Next() {
    const std::size_t dice = Below(100);
    if (dice < 38) return Issue();
    if (dice < 48) return Consume();
    if (dice < 58) return ConsumeText();
    if (dice < 61) return ConsumeMany();
    if (dice < 65) return {"revoke", [i = AnyToken()](Player& p) { return p.Revoke(p.tokens[i]); }};
    return dice < 88 ? Claim() : CompareAndDelete();
  }

 private:
  std::size_t Below(std::size_t limit) { return random_() % limit; }

  // Serves as an owner or a value. A slot holds 8 bytes in place, padded with zeros, and the remote
  // store cuts an oversized owner short, so some of these differ only at those edges.
  string AnyText() {
    if (Below(25) == 0) return string(internal::kMaxKeyBytes + Below(3), 'x');
    const std::vector<string> texts = {"",          "ann",           string("ann\0", 4),
                                       "bob",       "12345678",      "123456789",
                                       "123456780", string(300, 'x')};
    return texts[Below(texts.size())];
  }

  // The clock's horizon is one to two seconds ahead, and a slot holds a deadline up to the year
  // 2109.
  milliseconds AnyTtl() {
    if (Below(30) == 0) return milliseconds(Below(2) == 0 ? 0 : internal::kMaxTtlMs + 1);
    const std::vector<milliseconds> ttls = {0s, 1s, 2s, 5s, 1h, 1h, 1h, 24h * 365 * 200};
    return ttls[Below(ttls.size())] + kLeastLife;
  }

  // Half are recent, and so likely to be live even with a short TTL.
  std::size_t AnyOf(std::size_t count) {
    return count - 1 - Below(Below(2) == 0 ? count : std::min<std::size_t>(count, 60));
  }
  std::size_t AnyToken() { return Below(20) == 0 ? 0 : AnyOf(owners_.size()); }
  string OwnerFor(std::size_t token) { return Below(3) == 0 ? AnyText() : owners_[token]; }
  static string KeyAt(std::size_t i) { return string(i % 3 * 12, 'k') + std::to_string(i); }

  Call Issue() {
    const string owner = AnyText();
    const milliseconds ttl = AnyTtl();
    if (internal::CheckIssue(owner, ttl.count()).ok()) owners_.push_back(owner);
    return {"issue", [=](Player& p) { return p.Issue(owner, ttl); }};
  }

  Call Consume() {
    const std::size_t i = AnyToken();
    return {"consume",
            [i, owner = OwnerFor(i)](Player& p) { return p.Consume(p.tokens[i], owner); }};
  }

  Call ConsumeText() {
    const std::size_t i = AnyToken();
    const std::size_t form = Below(12);
    const std::size_t at = Below(36);
    return {"consume text", [i, form, at, owner = OwnerFor(i)](Player& p) {
              string text = p.tokens[i].ToString();
              if (form < 3) std::ranges::transform(text, text.begin(), ::toupper);
              if (form == 3) text.resize(at);
              if (form == 4) text[at] = 'g';
              if (form == 5) text += ' ';
              if (form == 6) std::erase(text, '-');
              return p.ConsumeText(text, owner);
            }};
  }

  // A batch may be longer than the prefetch distance, and may hold a token twice.
  Call ConsumeMany() {
    std::vector<std::size_t> places(1 + Below(Below(4) == 0 ? 40 : 4));
    std::vector<string> owners;
    for (std::size_t& place : places) {
      place = AnyToken();
      owners.push_back(OwnerFor(place));
    }
    if (Below(2) == 0) owners.resize(1);
    return {"consume many", [=](Player& p) {
              std::vector<Token> batch;
              batch.reserve(places.size());
              for (const std::size_t place : places) batch.push_back(p.tokens[place]);
              return p.ConsumeMany(batch, owners);
            }};
  }

  Call Claim() {
    const string value = AnyText();
    const bool fresh = Below(3) > 0;
    if (fresh) values_.push_back(value);
    const string key = KeyAt(fresh ? values_.size() - 1 : AnyOf(values_.size()));
    Ttl ttl = Below(5) == 0 ? kForever : AnyTtl();
    // Redis takes a TTL of over 1,000 years, so SET does too.
    if (ttl > milliseconds(internal::kMaxTtlMs)) ttl = 0ms;
    return {"claim", [=](Player& p) { return p.Claim(key, value, ttl); }};
  }

  Call CompareAndDelete() {
    const std::size_t i = AnyOf(values_.size());
    const string value = Below(3) == 0 ? AnyText() : values_[i];
    return {"compare and delete", [=](Player& p) { return p.CompareAndDelete(KeyAt(i), value); }};
  }

  std::mt19937_64 random_{13};
  std::vector<string> owners_ = {"ann"};  // By a token's place in `Player::tokens`.
  std::vector<string> values_ = {""};     // By a key's number: what it was first claimed with.
};

TEST(Agreement, EveryCopyOfTheRulesGivesTheSameAnswers) {
  internal::FakeTime time;
  // The folder is in memory, since thousands of syncs to a disk would take seconds.
  const std::filesystem::path path = "/dev/shm/once-" + internal::RandomToken().ToString();
  const absl::Cleanup remove = [&path] { std::filesystem::remove_all(path); };
  auto folder = journal::OpenFolder(path, journal::Access::kCreate).value();
  Player rules("folder",
               internal::MakeLocalStore(
                   internal::OpenEngine(std::move(folder), kOneShard, {.time = &time}).value()));

  // With injected time no deadline is beyond the horizon, and the shortcuts would decide little. So
  // this store runs on the system's clock, which is set to the injected time before each call.
  const Store memory =
      internal::MakeLocalStore(std::make_unique<internal::Engine>(kOneShard, nullptr));
  internal::Clock& clock = internal::EngineOf(memory).clock();
  Player shortcuts("memory", memory);

  const Store served = internal::StoreOn(time, kOneShard);
  const Server server = Server::Start(served, {.port = 0, .io_threads = 1}).value();
  Player scripts("remote", Connect(UrlOf(server), {.timeout = kPatience}).value());
  RespPlayer commands(served, server);
  const Server other =
      Server::Start(internal::StoreOn(time, kOneShard), {.port = 0, .io_threads = 1}).value();
  Player native(
      "once://",
      Connect("once://127.0.0.1:" + std::to_string(other.port()), {.timeout = kPatience}).value());

  RandomCalls calls;
  std::map<string, string> answers;
  for (int step = 0; step < 6000; ++step) {
    if (step % 150 == 0) time.Advance(1s);
    const Call call = calls.Next();
    const string expected = call.play(rules);
    answers[call.kind] += expected;

    clock.Set(time.WallNanos());
    const string quick = call.play(shortcuts);
    if (std::chrono::nanoseconds(clock.NowNanos() - time.WallNanos()) >= kLeastLife) {
      GTEST_SKIP() << "The machine held one call up for so long that an entry may have expired.";
    }
    ASSERT_EQ(quick, expected) << shortcuts.name << ", step " << step << ": " << call.kind;
    for (Player* player : std::initializer_list<Player*>{&scripts, &commands, &native}) {
      ASSERT_EQ(call.play(*player), expected)
          << player->name << ", step " << step << ": " << call.kind;
    }
  }
  for (const auto& [kind, letters] : answers) {
    EXPECT_GT(std::ranges::count(letters, 'W'), 50) << kind;
    EXPECT_GT(std::ranges::count(letters, kind == "issue" ? 'E' : 'R'), 50) << kind;
  }
}

}  // namespace
}  // namespace once
