// Any RESP server, through SET and DEL on keys under a prefix that is new for each run.

#include <algorithm>
#include <cstdlib>

#include "base/random.h"
#include "programs/once-bench/target.h"
#include "remote/connection.h"

namespace once::bench {
namespace {

std::unique_ptr<remote::Connection> Open(const remote::Settings& settings) {
  auto connection = remote::Connection::Open(settings.url.address, settings);
  if (connection.ok()) return *std::move(connection);
  throw std::runtime_error(settings.url.address.ToString() + ": " +
                           std::string(connection.status().message()));
}

class RespClient : public Client {
 public:
  RespClient(const remote::Settings& settings, std::string prefix, std::chrono::seconds ttl)
      : connection_(Open(settings)),
        prefix_(std::move(prefix)),
        ttl_(std::to_string(ttl.count())) {}

  void Issue(std::span<Token> tokens) override {
    std::ranges::generate(tokens, internal::RandomToken);
    std::vector<bool> won;
    Claim(tokens, won);
    if (std::ranges::count(won, false) > 0) throw std::runtime_error("a new key was refused");
  }
  void Consume(std::span<const Token> tokens, std::vector<bool>& won) override {
    Erase(tokens, won);
  }

  void Claim(std::span<const Token> names, std::vector<bool>& won) override {
    for (const Token& name : names) connection_->Queue({"SET", KeyOf(name), "1", "EX", ttl_, "NX"});
    Receive(names.size(), won);
  }
  void Erase(std::span<const Token> names, std::vector<bool>& won) override {
    for (const Token& name : names) connection_->Queue({"DEL", KeyOf(name)});
    Receive(names.size(), won);
  }

 private:
  std::string_view KeyOf(const Token& name) { return key_.assign(prefix_).append(name.ToString()); }

  void Receive(std::size_t count, std::vector<bool>& won) {
    Check(connection_->Flush());
    for (; count > 0; --count) {
      const remote::Reply reply = ValueOf(connection_->Receive());
      won.push_back(reply.text() == "OK" || reply.integer() == 1);
      if (!won.back() && !reply.nil() && reply.integer() != 0) Check(reply.Unexpected());
    }
  }

  std::unique_ptr<remote::Connection> connection_;
  std::string prefix_;
  std::string ttl_;
  std::string key_;
};

class Resp : public Target {
 public:
  explicit Resp(const Plan& plan)
      : settings_(ValueOf(remote::Settings::From(plan.url, {.timeout = std::chrono::seconds(30)}))),
        ttl_(TtlOf(plan)) {}

  std::unique_ptr<Client> NewClient() override {
    return std::make_unique<RespClient>(settings_, prefix_, ttl_);
  }
  std::optional<std::uint64_t> Contentions() override { return Info("once_lock_contentions"); }
  std::optional<std::uint64_t> MemoryBytes() override { return Info("used_memory_rss"); }

 private:
  std::optional<std::uint64_t> Info(const std::string& field) {
    const remote::Reply reply = ValueOf(Open(settings_)->Call({"INFO"}));
    const std::string text(reply.text().value_or(""));
    const std::size_t at = text.find('\n' + field + ':');
    if (at == std::string::npos) return std::nullopt;
    return std::strtoull(&text[at + field.size() + 2], nullptr, 10);
  }

  remote::Settings settings_;
  std::string prefix_ = "once-bench:" + internal::RandomToken().ToString().substr(0, 8) + ":";
  std::chrono::seconds ttl_;
};

}  // namespace

std::unique_ptr<Target> RespTarget(const Plan& plan) { return std::make_unique<Resp>(plan); }

}  // namespace once::bench
