// The parts of the table that have rules of their own: the heap of boxes and a bucket's summary.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "table/heap.h"
#include "table/summary.h"

namespace once::internal {
namespace {

struct Block {
  Block(Heap& heap, std::size_t bytes, char letter)
      : data(static_cast<char*>(heap.Allocate(bytes))), size(bytes), fill(letter) {
    std::memset(data, fill, size);
  }
  void CheckAndFree(Heap& heap) const {
    EXPECT_EQ(std::string_view(data, size).find_first_not_of(fill), std::string_view::npos);
    heap.Free(data, size);
  }

  char* data;
  std::size_t size;
  char fill;
};

TEST(Heap, BlocksOfEverySizeAreAlignedApartAndNotMuchLarger) {
  Heap heap;
  std::vector<Block> blocks;
  for (std::size_t bytes = 1; bytes <= Heap::kLargestCut + 20; ++bytes) {
    EXPECT_GE(Heap::Footprint(bytes), bytes);
    EXPECT_LE(Heap::Footprint(bytes), bytes + std::max<std::size_t>(bytes / 8, 15));
    blocks.emplace_back(heap, bytes, static_cast<char>(bytes));
    EXPECT_EQ(std::bit_cast<std::uintptr_t>(blocks.back().data) % 16, 0U);
  }
  for (const Block& block : blocks) block.CheckAndFree(heap);
}

bool IsResident(void* address) {
  unsigned char resident = 0;
  EXPECT_EQ(mincore(Spans::Of(address).data(), 1, &resident), 0);
  return (resident & 1) != 0;
}

TEST(Heap, MemoryThatOneSizeHasFreedServesAnotherAndThenGoesBack) {
  Heap heap;
  std::set<void*> spans;
  for (const std::size_t size : {128, 1024}) {
    std::vector<Block> blocks;
    while (blocks.size() < 128 * Span::kBytes / size) {
      spans.insert(Spans::Of(blocks.emplace_back(heap, size, 'x').data).data());
    }
    for (const Block& block : blocks) block.CheckAndFree(heap);
  }
  // Each CPU that the thread visits may keep a span of each size.
  const std::size_t kept = std::size_t{2} * std::thread::hardware_concurrency();
  EXPECT_LE(spans.size(), 128 + kept);
  for (int tick = 0; tick < 100; ++tick) heap.Tidy();
  EXPECT_LE(std::ranges::count_if(spans, IsResident), kept);
}

TEST(Heap, ThreadsFreeEachOthersBlocksWhileItIsTidied) {
  constexpr std::size_t kThreads = 4;
  Heap heap;
  std::vector<std::vector<Block>> owned(kThreads);
  for (std::size_t round = 0; round < 20; ++round) {
    std::vector<std::jthread> threads;
    for (std::size_t number = 0; number < kThreads; ++number) {
      threads.emplace_back([&heap, &blocks = owned[(number + round) % kThreads], number, round] {
        std::mt19937_64 random(round * kThreads + number);
        for (const Block& block : std::exchange(blocks, {})) block.CheckAndFree(heap);
        while (round < 19 && blocks.size() < 2000) {
          blocks.emplace_back(heap, 24 + random() % 600, static_cast<char>(random()));
        }
      });
    }
    heap.Tidy();
  }
}

std::string Listed(Summary::Lanes lanes) {
  std::string slots;
  for (; lanes; lanes.DropFirst()) slots += std::to_string(lanes.first());
  return slots;
}

TEST(Summary, NeverMissesAnEntryNorMatchesAVacantSlot) {
  for (std::uint64_t hash = 0; hash <= 0xffff; ++hash) {
    Summary summary;
    summary.AddPassed(1);
    for (const unsigned slot : {0, 1, 3}) summary.Take(slot, hash);
    summary.Vacate(1);
    ASSERT_EQ(Listed(summary.Matching(hash)), "03");
    ASSERT_EQ(Listed(summary.Matching(hash ^ 0x8000)), "");
    ASSERT_EQ(Listed(summary.taken()), "03");
    ASSERT_EQ(Listed(summary.vacant()), "12");
  }
}

TEST(Summary, ACountThatOverflowsSticks) {
  for (const int count : {254, 255, 300}) {
    Summary summary;
    for (int i = 0; i < count; ++i) summary.AddPassed(1);
    for (int i = 0; i < count; ++i) summary.AddPassed(-1);
    EXPECT_EQ(summary.passed(), count >= 255);
    EXPECT_EQ(Listed(summary.vacant()), "0123");
  }
}

}  // namespace
}  // namespace once::internal
