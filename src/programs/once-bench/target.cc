#include "programs/once-bench/target.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/random.h"
#include "once/store.h"
#include "programs/once-bench/server.h"
#include "remote/connection.h"

namespace once::bench {
namespace {

constexpr std::string_view kOwner = "user_001";

bool Won(const Outcome& outcome) {
  if (outcome.error()) Must(outcome.status());
  return outcome.won();
}

class KeyNames {
 public:
  explicit KeyNames(std::string prefix) : key_(std::move(prefix)), prefix_size_(key_.size()) {}

  // Valid until the next call.
  std::string_view Of(const Token& name) {
    return key_.erase(prefix_size_).append(name.ToString());
  }

 private:
  std::string key_;
  std::size_t prefix_size_;
};

// Calls a `Store`, which is linked in or connected to once-server.
class LibraryClient : public Client {
 public:
  LibraryClient(const Store& store, std::string prefix, std::chrono::seconds ttl)
      : store_(store), keys_(std::move(prefix)), ttl_(ttl) {}

  void Issue(std::span<Token> tokens) override {
    if (tokens.size() == 1) {
      tokens[0] = Must(store_.tokens().Issue(kOwner, ttl_));
    } else {
      std::ranges::copy(Must(store_.tokens().IssueMany(kOwner, ttl_, tokens.size())),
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
    for (const Token& name : names) won.push_back(Won(store_.keys().Claim(keys_.Of(name), ttl_)));
  }

  void Erase(std::span<const Token> names, std::vector<bool>& won) override {
    for (const Token& name : names) won.push_back(Won(store_.keys().Erase(keys_.Of(name))));
  }

 private:
  Store store_;
  KeyNames keys_;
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
        store_(plan.durable ? Must(Store::Open(folder_->path(), {.shards = plan.shards}))
                            : Store::InMemory({.shards = plan.shards})),
        ttl_(TtlOf(plan)) {}

  std::unique_ptr<Client> NewClient() override {
    return std::make_unique<LibraryClient>(store_, "", ttl_);
  }
  std::optional<std::uint64_t> Contentions() override { return store_.stats().lock_contentions; }
  std::optional<std::uint64_t> MemoryBytes() override { return store_.stats().table_bytes; }

 private:
  std::unique_ptr<ScratchFolder> folder_;
  Store store_;
  std::chrono::seconds ttl_;
};

// Drives any RESP server with SET and DEL, on keys under a prefix that is new for each run.
class RespClient : public Client {
 public:
  RespClient(std::unique_ptr<remote::Connection> connection, std::string prefix,
             std::chrono::seconds ttl)
      : connection_(std::move(connection)),
        keys_(std::move(prefix)),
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
    for (const Token& name : names)
      connection_->Queue({"SET", keys_.Of(name), "1", "EX", ttl_, "NX"});
    Receive(names.size(), won);
  }
  void Erase(std::span<const Token> names, std::vector<bool>& won) override {
    for (const Token& name : names) connection_->Queue({"DEL", keys_.Of(name)});
    Receive(names.size(), won);
  }

 private:
  void Receive(std::size_t count, std::vector<bool>& won) {
    Must(connection_->Flush());
    for (; count > 0; --count) {
      const remote::Reply reply = Must(connection_->Receive());
      won.push_back(reply.text() == "OK" || reply.integer() == 1);
      if (!won.back() && !reply.nil() && reply.integer() != 0) Must(reply.Unexpected());
    }
  }

  std::unique_ptr<remote::Connection> connection_;
  KeyNames keys_;
  std::string ttl_;
};

class Remote : public Target {
 public:
  explicit Remote(const Plan& plan) : server_(plan.url), ttl_(TtlOf(plan)) {
    if (server_.native()) store_ = server_.Connect(plan.threads);
  }

  std::unique_ptr<Client> NewClient() override {
    if (store_) return std::make_unique<LibraryClient>(*store_, prefix_, ttl_);
    return std::make_unique<RespClient>(server_.Open(), prefix_, ttl_);
  }
  std::optional<std::uint64_t> Contentions() override {
    return server_.Number("once_lock_contentions");
  }
  std::optional<std::uint64_t> MemoryBytes() override { return server_.Number("used_memory_rss"); }

 private:
  Server server_;
  std::optional<Store> store_;
  std::string prefix_ = "once-bench:" + internal::RandomToken().ToString().substr(0, 8) + ":";
  std::chrono::seconds ttl_;
};

}  // namespace

std::unique_ptr<Target> MakeTarget(const Plan& plan) {
  if (plan.url.empty()) return std::make_unique<Linked>(plan);
  return std::make_unique<Remote>(plan);
}

}  // namespace once::bench
