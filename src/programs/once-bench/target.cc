#include "programs/once-bench/target.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/random.h"
#include "once/store.h"
#include "remote/connection.h"
#include "remote/server_info.h"
#include "remote/text.h"

namespace once::bench {
namespace {

constexpr std::string_view kOwner = "user_001";

bool Won(const Outcome& outcome) {
  if (outcome.error()) Check(outcome.status());
  return outcome.won();
}

class LinkedClient : public Client {
 public:
  LinkedClient(const Store& store, std::chrono::seconds ttl) : store_(store), ttl_(ttl) {}

  void Issue(std::span<Token> tokens) override {
    if (tokens.size() == 1) {
      tokens[0] = ValueOf(store_.tokens().Issue(kOwner, ttl_));
    } else {
      std::ranges::copy(ValueOf(store_.tokens().IssueMany(kOwner, ttl_, tokens.size())),
                        tokens.begin());
    }
  }

  void Consume(std::span<const Token> tokens, std::vector<bool>& won) override {
    if (tokens.size() == 1) {
      won.push_back(Won(store_.tokens().Consume(tokens[0], kOwner)));
    } else {
      for (const Outcome& each : store_.tokens().ConsumeMany(tokens, kOwner)) {
        won.push_back(Won(each));
      }
    }
  }

  void Claim(std::span<const Token> names, std::vector<bool>& won) override {
    for (const Token& name : names) won.push_back(Won(store_.keys().Claim(name.ToString(), ttl_)));
  }

  void Erase(std::span<const Token> names, std::vector<bool>& won) override {
    for (const Token& name : names) won.push_back(Won(store_.keys().Erase(name.ToString())));
  }

 private:
  Store store_;
  std::chrono::seconds ttl_;
};

// A new folder, which goes with this object.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& parent) : path_(parent + "/once-bench-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot make a folder in " + parent);
    }
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

class Linked : public Target {
 public:
  explicit Linked(const Plan& plan)
      : folder_(plan.durable ? std::make_unique<ScratchFolder>(plan.dir) : nullptr),
        store_(plan.durable ? ValueOf(Store::Open(folder_->path(), {.shards = plan.shards}))
                            : Store::InMemory({.shards = plan.shards})),
        ttl_(TtlOf(plan)) {}

  std::unique_ptr<Client> NewClient() override {
    return std::make_unique<LinkedClient>(store_, ttl_);
  }
  std::optional<std::uint64_t> Contentions() override { return store_.stats().lock_contentions; }
  std::optional<std::uint64_t> MemoryBytes() override { return store_.stats().table_bytes; }

 private:
  std::unique_ptr<ScratchFolder> folder_;
  Store store_;
  std::chrono::seconds ttl_;
};

std::unique_ptr<remote::Connection> Open(const remote::Settings& settings) {
  auto connection = remote::Connection::Open(settings.url.address, settings);
  if (connection.ok()) return *std::move(connection);
  throw std::runtime_error(settings.url.address.ToString() + ": " +
                           std::string(connection.status().message()));
}

// Drives any RESP server with SET and DEL, on keys under a prefix that is new for each run.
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
    return remote::ParseNumber<std::uint64_t>(remote::ParseInfo(reply.text().value_or(""))[field]);
  }

  remote::Settings settings_;
  std::string prefix_ = "once-bench:" + internal::RandomToken().ToString().substr(0, 8) + ":";
  std::chrono::seconds ttl_;
};

}  // namespace

std::unique_ptr<Target> LinkedTarget(const Plan& plan) { return std::make_unique<Linked>(plan); }

std::unique_ptr<Target> RespTarget(const Plan& plan) { return std::make_unique<Resp>(plan); }

}  // namespace once::bench
