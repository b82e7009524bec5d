#include "table/ranking.h"

#include <utility>

namespace once::internal {

std::uint32_t Ranking::RankOf(std::uint32_t place) const {
  std::uint32_t rank = nodes_[place].before;
  for (; place != root_; place = nodes_[place].parent) {
    const Node& parent = nodes_[nodes_[place].parent];
    rank += parent.children[1] == place ? parent.before + 1 : 0;
  }
  return rank;
}

std::uint32_t Ranking::PlaceOf(std::uint32_t rank) const {
  std::uint32_t place = root_;
  while (rank != nodes_[place].before) {
    const Node& node = nodes_[place];
    const bool higher = rank > node.before;
    rank -= higher ? node.before + 1 : 0;
    place = node.children[higher];
  }
  return place;
}

std::uint32_t Ranking::Next(std::uint32_t place, End towards) const {
  const bool side = towards == End::kBack;
  if (std::uint32_t next = nodes_[place].children[side]; next != kNowhere) {
    while (nodes_[next].children[!side] != kNowhere) next = nodes_[next].children[!side];
    return next;
  }
  while (nodes_[nodes_[place].parent].children[side] == place) place = nodes_[place].parent;
  return nodes_[place].parent;
}

std::size_t Ranking::CountWhile(MemberTest test) const {
  std::size_t count = 0;
  for (std::uint32_t place = root_; place != kNowhere;) {
    const Node& node = nodes_[place];
    const bool passes = test({items_[place].name(), Word(node.score).view()});
    count += passes ? node.before + 1 : 0;
    place = node.children[passes];
  }
  return count;
}

std::uint32_t& Ranking::LinkTo(std::uint32_t place) {
  if (place == root_) return root_;
  Node& parent = nodes_[nodes_[place].parent];
  return parent.children[parent.children[1] == place];
}

void Ranking::Raise(std::uint32_t place) {
  Node& node = nodes_[place];
  const std::uint32_t old_parent = node.parent;
  Node& parent = nodes_[old_parent];
  const bool side = parent.children[1] == place;
  const std::uint32_t inner = std::exchange(node.children[!side], old_parent);
  LinkTo(old_parent) = place;
  parent.children[side] = inner;
  Adopt(old_parent, inner);
  node.parent = std::exchange(parent.parent, place);

  const std::uint32_t inner_size = side ? node.before : node.size - node.before - 1;
  node.size = std::exchange(parent.size, parent.size - node.size + inner_size);
  if (side) {
    node.before = parent.size;
  } else {
    parent.before = inner_size;
  }
}

std::uint32_t Ranking::Link(std::uint32_t place, std::uint32_t priority) {
  const Member member = items_[place].member();
  const double score = member.score();
  std::uint32_t parent = kNowhere;
  std::uint32_t* link = &root_;
  while (*link != kNowhere) {
    parent = *link;
    Node& node = nodes_[parent];
    const bool higher =
        node.score != score ? node.score < score : items_[parent].name() < member.name;
    ++node.size;
    node.before += higher ? 0 : 1;
    link = &node.children[higher];
  }
  *link = place;
  nodes_[place] = {score, {kNowhere, kNowhere}, parent, /*size=*/1, /*before=*/0, priority};
  while (place != root_ && nodes_[nodes_[place].parent].priority < priority) Raise(place);
  return root_;
}

std::uint32_t Ranking::Unlink(std::uint32_t place) {
  const auto& [lower, higher] = nodes_[place].children;
  while (lower != kNowhere && higher != kNowhere) {
    Raise(nodes_[lower].priority > nodes_[higher].priority ? lower : higher);
  }
  for (std::uint32_t at = place; at != root_; at = nodes_[at].parent) {
    Node& parent = nodes_[nodes_[at].parent];
    --parent.size;
    parent.before -= parent.children[0] == at ? 1 : 0;
  }
  const std::uint32_t child = lower != kNowhere ? lower : higher;
  LinkTo(place) = child;
  Adopt(nodes_[place].parent, child);
  return root_;
}

std::uint32_t Ranking::Move(std::uint32_t from, std::uint32_t to) {
  LinkTo(from) = to;
  nodes_[to] = nodes_[from];
  for (const std::uint32_t child : nodes_[to].children) Adopt(to, child);
  return root_;
}

}  // namespace once::internal
