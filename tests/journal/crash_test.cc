#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <string>

#include "crash_simulation.h"
#include "journal/format.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;
using Operation = SimulatedDisk::Operation;

constexpr char kLongOwner[] = "an owner that is kept as a hash";

std::string AnyKey(std::mt19937_64& random) {
  const std::string digit = std::to_string(random() % 6);
  const std::array<std::string, 4> keys = {
      "k" + digit, "idempotent:123e4567-e89b-42d3-a456-42661417400" + digit,
      "123E4567E89B42D3A45642661417400" + digit, "a key that is too long for a slot " + digit};
  return keys[random() % keys.size()];
}

// Some span several blocks, and a few are larger than a segment.
std::string AnyValue(std::mt19937_64& random) {
  constexpr std::array<std::size_t, 8> kLargest = {1, 8, 8, 40, 40, 300, 5'000, 20'000};
  return std::string(random() % kLargest[random() % kLargest.size()], 'a') +
         std::to_string(random() % 1000);
}

Action TokensAndKeys(const Store& store, const Contents& contents, std::mt19937_64& random) {
  const Ttl ttl = random() % 2 == 0 ? kForever : Ttl((1 + random() % 2000) * 1ms);
  const std::string key = AnyKey(random);
  const Keys& keys = store.keys();
  const Tokens& tokens = store.tokens();
  const bool has_token = !contents.empty() && contents.begin()->first.first == kTokenSpace;
  const std::uint64_t choice = random() % 6;
  if (choice == 0 && has_token) {
    const EntryName name = contents.begin()->first;
    const Token token(Load<Token::Bytes>(name.second.data()));
    return {.run = [=](Position&) { return MustWin(tokens.Consume(token, kLongOwner)); },
            .predict = [=](Contents& model) { model.erase(name); }};
  }
  switch (choice) {
    case 0:
    case 1:
      return {[=](Position&) { return tokens.Issue(kLongOwner, ttl.value_or(1h)).status(); }};
    case 2:
      return {[=](Position&) { return keys.Claim(key, ttl).status(); }};
    case 3:
      return {[=, value = AnyValue(random)](Position&) { return keys.Put(key, value, ttl); }};
    case 4:
      return {[=](Position&) { return keys.Expire(key, ttl).status(); }};
    default:
      return {[=](Position&) { return keys.Erase(key).status(); }};
  }
}

TEST(Crash, TokensAndKeysAreAsAnswered) {
  EXPECT_EQ(SimulateCrashes({.workload = TokensAndKeys}), absl::OkStatus());
}

// Each of these takes out one kind of sync, to show that the simulation would notice.
absl::Status SimulateWithout(Operation sync, const std::string& file_ending) {
  const auto skip = [&](Operation operation, const std::string& file) {
    return operation == sync && file.ends_with(file_ending);
  };
  return SimulateCrashes({.workload = TokensAndKeys, .crashes = 10'000, .skip_sync = skip});
}

TEST(CrashWithoutASync, OfTheLogIsNoticed) {
  EXPECT_TRUE(absl::IsDataLoss(SimulateWithout(Operation::kSync, ".log")));
}

TEST(CrashWithoutASync, OfANewSegmentIsNoticed) {
  EXPECT_TRUE(absl::IsDataLoss(SimulateWithout(Operation::kSync, journal::kNewSegmentName)));
}

TEST(CrashWithoutASync, OfASnapshotIsNoticed) {
  EXPECT_TRUE(absl::IsDataLoss(SimulateWithout(Operation::kSync, journal::kNewSnapshotName)));
}

TEST(CrashWithoutASync, OfTheFolderIsNoticed) {
  EXPECT_TRUE(absl::IsDataLoss(SimulateWithout(Operation::kSyncFolder, "")));
}

TEST(CrashWithoutErasing, TheGroupsThatOvertookATornOneIsNoticed) {
  EXPECT_TRUE(absl::IsDataLoss(SimulateWithout(Operation::kTruncate, ".log")));
}

}  // namespace
}  // namespace once::internal
