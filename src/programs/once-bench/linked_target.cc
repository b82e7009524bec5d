#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "once/store.h"
#include "programs/once-bench/target.h"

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

}  // namespace

std::unique_ptr<Target> LinkedTarget(const Plan& plan) { return std::make_unique<Linked>(plan); }

}  // namespace once::bench
