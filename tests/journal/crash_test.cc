#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <string>

#include "crash_simulation.h"
#include "journal/format.h"
#include "store/transaction.h"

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

Answered TokensAndKeys(const Store& store, const Contents& contents, std::mt19937_64& random) {
  const Ttl ttl = random() % 2 == 0 ? kForever : Ttl((1 + random() % 2000) * 1ms);
  switch (random() % 6) {
    case 0:
      EXPECT_TRUE(store.tokens().Issue(kLongOwner, ttl.value_or(1h)).ok());
      break;
    case 1:
      if (!contents.empty() && contents.begin()->first.first == kTokenSpace) {
        const Token token(Load<Token::Bytes>(contents.begin()->first.second.data()));
        EXPECT_TRUE(store.tokens().Consume(token, kLongOwner).won());
      }
      break;
    case 2:
      EXPECT_FALSE(store.keys().Claim(AnyKey(random), ttl).error());
      break;
    case 3:
      EXPECT_TRUE(store.keys().Put(AnyKey(random), AnyValue(random), ttl).ok());
      break;
    case 4:
      EXPECT_FALSE(store.keys().Expire(AnyKey(random), ttl).error());
      break;
    default:
      EXPECT_FALSE(store.keys().Erase(AnyKey(random)).error());
  }
  return Answered::kYes;
}

// Few keys and few fields, so that hashes are often emptied, refilled and replaced.
void AnyWrite(Transaction& transaction, std::mt19937_64& random) {
  const std::string text = "h" + std::to_string(random() % 3);
  const Key key = transaction.engine().MakeKey(Database(1 + static_cast<int>(random() % 2)), text);
  const std::string field = std::to_string(random() % 3);
  const std::uint64_t choice = random() % 100;
  if (choice < 38) {
    transaction.SetField(key, field, AnyValue(random));
  } else if (choice < 70) {
    transaction.EraseField(key, field);
  } else if (choice < 82) {
    const Millis soon = transaction.now() + static_cast<Millis>(random() % 5000);
    transaction.SetDeadline(key, random() % 4 == 0 ? kNever : soon);
  } else if (choice < 88) {
    transaction.Put(key, AnyValue(random));
  } else if (choice < 92) {
    transaction.Erase(key);
  } else if (choice < 97) {
    transaction.Put(key, std::to_string(transaction.TakeFence(key)));
  } else if (choice < 99) {
    for (int many = 0; many < 140; ++many) transaction.SetField(key, std::to_string(many), "v");
  } else {
    transaction.Clear(key.space);
  }
}

// As a script or MULTI makes them, and as an event loop commits them.
Answered Transactions(const Store& store, const Contents& /*contents*/, std::mt19937_64& random) {
  Transaction transaction(EngineOf(store));
  transaction.LockAll();
  for (std::uint64_t writes = 1 + random() % 5; writes > 0; --writes) AnyWrite(transaction, random);
  Position position = 0;
  EXPECT_EQ(transaction.Commit(position), absl::OkStatus());
  if (random() % 3 != 0) return Answered::kNo;
  EXPECT_EQ(LogOf(store).Wait(position), absl::OkStatus());
  return Answered::kYes;
}

TEST(Crash, TokensAndKeysAreAsAnswered) {
  EXPECT_EQ(SimulateCrashes(TokensAndKeys, CrashesWanted() / 2), absl::OkStatus());
}

TEST(Crash, TransactionsAreWholeOrAbsent) {
  EXPECT_EQ(SimulateCrashes(Transactions, CrashesWanted() / 2), absl::OkStatus());
}

// Each of these takes out one kind of sync, to show that the simulation would notice.
absl::Status SimulateWithout(Operation sync, const std::string& file_ending) {
  return SimulateCrashes(TokensAndKeys, 10'000, [&](Operation operation, const std::string& file) {
    return operation == sync && file.ends_with(file_ending);
  });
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

}  // namespace
}  // namespace once::internal
