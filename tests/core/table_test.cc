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
#include "table/rows.h"

namespace once::internal {
namespace {

constexpr std::size_t kLimit = 1 << 30;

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
  Heap heap(kLimit);
  std::vector<Block> blocks;
  for (std::size_t bytes = 1; bytes <= 8 * Heap::kLargestCut; bytes += 1 + bytes / 300) {
    EXPECT_GE(Heap::Footprint(bytes), bytes);
    EXPECT_LE(Heap::Footprint(bytes),
              bytes + std::max<std::size_t>(bytes / (bytes > 8192 ? 4 : 7), 15));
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
  Heap heap(kLimit);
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
  Heap heap(kLimit);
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

TEST(Heap, PackingMovesBlocksOnlyIntoGapsAndLeavesNone) {
  for (const std::size_t size : {48, 5000, 16384}) {
    Heap heap(/*limit_bytes=*/1);
    std::vector<Block> blocks;
    while (blocks.size() < 64 * Span::kBytes / size) blocks.emplace_back(heap, size, 'x');
    std::mt19937_64 random(size);
    std::erase_if(blocks, [&](const Block& block) {
      if (random() % 4 != 0) return false;
      block.CheckAndFree(heap);
      return true;
    });
    const std::size_t before = heap.resident_bytes();
    heap.CondemnSparseSpans();
    for (Block& block : blocks) block.data = static_cast<char*>(heap.Rescue(block.data, size));
    EXPECT_EQ(heap.resident_bytes(), before);
    EXPECT_EQ(heap.usage().gap_bytes, 0U);
    heap.Purge();
    EXPECT_LE(heap.resident_bytes(), heap.usage().block_bytes * 51 / 50 + Span::kBytes);
    for (const Block& block : blocks) block.CheckAndFree(heap);
  }
}

TEST(Heap, ALargeBlockThatIsSharedOutlivesTheHeap) {
  std::shared_ptr<const void> share;
  {
    Heap heap(kLimit);
    const Block block(heap, 1 << 20, 'x');
    share = LargeBlocks::Share(block.data);
    block.CheckAndFree(heap);
    Block(heap, 1 << 20, 'y').CheckAndFree(heap);
    heap.Purge();
    EXPECT_EQ(heap.resident_bytes(), 0U);
  }
  EXPECT_EQ(static_cast<const char*>(share.get())[1 << 19], 'x');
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
