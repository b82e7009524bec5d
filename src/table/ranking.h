// The order of a large sorted set: a treap whose nodes know the size of their subtrees.
//
// Each item's node has the item's place in a parallel array, and nodes name each other by place. So
// no change allocates, which an undo needs, and the whole tree can move with `memcpy`.

#ifndef ONCE_TABLE_RANKING_H_
#define ONCE_TABLE_RANKING_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "table/item.h"

namespace once::internal {

// A view. Each method takes O(log N) on average, and a walk with `Next` takes O(1) a step.
class Ranking {
 public:
  struct Node {
    double score;  // A copy, which saves reading the item's block.
    std::array<std::uint32_t, 2> children;
    std::uint32_t parent;
    std::uint32_t size;
    std::uint32_t before;    // The size of the lower child's subtree.
    std::uint32_t priority;  // A hash of the name, which outsiders cannot predict.
  };

  Ranking(const Item* items, Node* nodes, std::uint32_t root)
      : items_(items), nodes_(nodes), root_(root) {}

  [[nodiscard]] std::uint32_t RankOf(std::uint32_t place) const;
  [[nodiscard]] std::uint32_t PlaceOf(std::uint32_t rank) const;
  // The neighbour on the side of `towards`, which must exist.
  [[nodiscard]] std::uint32_t Next(std::uint32_t place, End towards) const;
  [[nodiscard]] std::size_t CountWhile(MemberTest test) const;

  // Each returns the new root.
  [[nodiscard]] std::uint32_t Link(std::uint32_t place, std::uint32_t priority);
  [[nodiscard]] std::uint32_t Unlink(std::uint32_t place);
  [[nodiscard]] std::uint32_t Move(std::uint32_t from, std::uint32_t to);

 private:
  // The root, or the member of the node's parent, that names the node.
  std::uint32_t& LinkTo(std::uint32_t place);
  void Adopt(std::uint32_t parent, std::uint32_t child) {
    if (child != kNowhere) nodes_[child].parent = parent;
  }
  // Makes the node the parent of its parent.
  void Raise(std::uint32_t place);

  const Item* items_;
  Node* nodes_;
  std::uint32_t root_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_RANKING_H_
