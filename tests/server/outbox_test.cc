#include "server/outbox.h"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

namespace once::server {
namespace {

TEST(Outbox, GivesBytesInOrderAndNoneBeforeItsPositionIsSynced) {
  std::mt19937 random(1);
  Outbox outbox;
  std::string added;
  std::vector<size_t> end_at_position = {0};
  internal::Position synced = 0;
  size_t sent = 0;
  for (int step = 0; step < 5000; ++step) {
    if (random() % 2 == 0) end_at_position.push_back(added.size());
    const std::string bytes(random() % (step % 50 == 0 ? 100'000 : 20), static_cast<char>(step));
    added += bytes;
    end_at_position.back() = added.size();
    outbox.Add(bytes, end_at_position.size() - 1);

    if (random() % 4 == 0) synced += random() % (end_at_position.size() - synced);
    outbox.Release(synced);
    ASSERT_EQ(outbox.has_ready(), sent < end_at_position[synced]);
    if (outbox.has_ready()) {
      const std::string_view taken = outbox.Ready().substr(0, random() % 10'000);
      ASSERT_TRUE(taken == std::string_view(added).substr(sent, taken.size()));
      sent += taken.size();
      outbox.Consume(taken.size());
    }
    ASSERT_LE(sent, end_at_position[synced]);
    ASSERT_EQ(outbox.bytes(), added.size() - sent);
  }
}

}  // namespace
}  // namespace once::server
