// What one transaction on a collection costs, from one member to a million, with no server around
// it. It also reports the longest single step of filling, renaming and deleting the largest.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "../common/measure.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_format.h"

#include "engine/transaction.h"

namespace once::bench {
namespace {

using internal::Collection;
using internal::End;
using internal::Key;
using internal::Member;
using internal::Transaction;
using internal::Type;

constexpr std::array<std::size_t, 6> kSizes = {1, 16, 128, 1'000, 30'000, 1'000'000};

class Subject {
 public:
  Subject(Type type, std::size_t size) : size_(size) {
    for (std::size_t i = 0; i < size; ++i) names_.push_back(absl::StrFormat("user:%07d", i));
    for (const std::string& name : names_) {
      longest_fill_ = std::max(longest_fill_, Time([&] { Add(type, name); }));
    }
  }

  // Runs `work` as one transaction.
  void Run(absl::FunctionRef<void()> work) {
    transaction.Lock(key);
    work();
    internal::Position position = 0;
    Expect(transaction.Commit(position).ok(), "a commit");
  }
  double Time(absl::FunctionRef<void()> work) {
    const auto start = Stopwatch::now();
    Run(work);
    return std::chrono::duration<double>(Stopwatch::now() - start).count();
  }

  void Add(Type type, std::string_view name) {
    if (type == Type::kHash) transaction.SetField(key, name, "value");
    if (type == Type::kSet) transaction.AddToSet(key, name);
    if (type == Type::kSortedSet) transaction.SetScore(key, name, AnyScore());
    if (type == Type::kList) transaction.Push(key, End::kBack, name);
  }
  Collection Get() { return transaction.Get(key)->collection(); }
  // Adds the member at a rank again, once it is erased.
  void Cycle(Type type, std::size_t rank) {
    Get().Visit(rank, 1, End::kFront, [&](const Member& member) {
      popped_ = type == Type::kList ? member.value : member.name;
      return true;
    });
    transaction.EraseRanks(key, rank, 1);
    Add(type, popped_);
  }
  std::size_t AnyRank() { return (random_() >> 32) * size_ >> 32; }
  const std::string& AnyName() { return names_[AnyRank()]; }
  double AnyScore() { return static_cast<double>(random_() >> 24); }
  [[nodiscard]] double longest_fill() const { return longest_fill_; }

  internal::Engine engine{{.shards = 1}};
  Transaction transaction{engine};
  const Key key = engine.MakeKey(internal::Database(0), "key");

 private:
  std::size_t size_;
  std::vector<std::string> names_;
  std::mt19937_64 random_{1};
  std::string popped_;
  double longest_fill_ = 0;
};

struct Operation {
  Type type;
  const char* name;
  void (*run)(Subject&);
};

constexpr Operation kOperations[] = {
    {Type::kHash, "HGET", [](Subject& s) { Expect(s.Get().Contains(s.AnyName()), "a field"); }},
    {Type::kHash, "HSET", [](Subject& s) { s.Add(Type::kHash, s.AnyName()); }},
    {Type::kSet, "SISMEMBER",
     [](Subject& s) { Expect(s.Get().Contains(s.AnyName()), "a member"); }},
    {Type::kSet, "SPOP, SADD", [](Subject& s) { s.Cycle(Type::kSet, s.AnyRank()); }},
    {Type::kSortedSet, "ZADD", [](Subject& s) { s.Add(Type::kSortedSet, s.AnyName()); }},
    {Type::kSortedSet, "ZRANK",
     [](Subject& s) { Expect(s.Get().Rank(s.AnyName()).has_value(), "a rank"); }},
    {Type::kSortedSet, "ZCOUNT",
     [](Subject& s) {
       const double most = s.AnyScore();
       const auto is_within = [most](const Member& member) { return member.score() <= most; };
       Expect(s.Get().CountWhile(is_within) <= kSizes.back(), "a count");
     }},
    {Type::kSortedSet, "ZREMRANGEBYRANK, ZADD",
     [](Subject& s) { s.Cycle(Type::kSortedSet, s.AnyRank()); }},
    {Type::kList, "LPOP, RPUSH", [](Subject& s) { s.Cycle(Type::kList, 0); }},
    {Type::kList, "LSET", [](Subject& s) { s.transaction.SetElement(s.key, s.AnyRank(), "new"); }},
};

double MedianNanos(Subject& subject, const Operation& operation) {
  constexpr int kCalls = 20'000;
  std::vector<double> rounds(5);
  for (double& nanos : rounds) {
    const auto calls = [&](std::size_t) {
      for (int i = 0; i < kCalls; ++i) subject.Run([&] { operation.run(subject); });
    };
    nanos = TimeOnThreads(1, calls) * 1e9 / kCalls;
  }
  return Quantile(rounds, 0.5);
}

void Measure(Type type) {
  std::vector<std::string> rows(std::size(kOperations));
  std::string steps;
  for (const std::size_t size : kSizes) {
    Subject subject(type, size);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (kOperations[row].type != type) continue;
      absl::StrAppendFormat(&rows[row], "%9.0f", MedianNanos(subject, kOperations[row]));
    }
    const Key other = subject.engine.MakeKey(internal::Database(0), "other");
    const double rename = subject.Time([&] { subject.transaction.Rename(subject.key, other); });
    const double erase = subject.Time([&] { subject.transaction.Erase(other); });
    steps = absl::StrFormat("  longest at %d, in ms: add %.1f, rename %.3f, delete %.3f", size,
                            subject.longest_fill() * 1e3, rename * 1e3, erase * 1e3);
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!rows[row].empty()) absl::PrintF("%-24s%s\n", kOperations[row].name, rows[row]);
  }
  absl::PrintF("%s\n", steps);
}

}  // namespace
}  // namespace once::bench

int main() {
  using once::internal::Type;
  absl::PrintF("%-24s", "ns, by members");
  for (const std::size_t size : once::bench::kSizes) absl::PrintF("%9d", size);
  absl::PrintF("\n");
  for (const Type type : {Type::kHash, Type::kSet, Type::kSortedSet, Type::kList}) {
    once::bench::Measure(type);
  }
}
