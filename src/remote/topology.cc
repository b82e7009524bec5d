#include "remote/topology.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "remote/server_info.h"
#include "remote/text.h"

namespace once::remote {
namespace {

std::optional<Address> MakeAddress(std::string_view host, std::int64_t port,
                                   const Address& source) {
  if (host == "?" || port <= 0 || port > 65535) return std::nullopt;
  return Address{host.empty() ? source.host : std::string(host), static_cast<std::uint16_t>(port)};
}

constexpr std::chrono::seconds kInspectionInterval(1);

constexpr std::chrono::milliseconds kRefreshInterval(50);

absl::Status Visit(Node& node) {
  absl::StatusOr<Pool::Loan> loan = node.Borrow();
  if (!loan.ok()) return node.Blame(loan.status());
  node.Return(*std::move(loan));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<SlotRange>> ParseSlots(ReplyView reply, const Address& source) {
  if (!reply.error().empty()) return reply.Unexpected();
  if (reply.size() == 0) return absl::UnavailableError("the cluster has no slots assigned");
  const auto address_of = [&](ReplyView node) {
    return MakeAddress(node[0].text().value_or(""), node[1].integer().value_or(0), source);
  };
  std::vector<SlotRange> ranges;
  for (std::size_t i = 0; i < reply.size(); ++i) {
    const ReplyView row = reply[i];
    const std::int64_t first = row[0].integer().value_or(-1);
    const std::int64_t last = row[1].integer().value_or(-1);
    if (first < 0 || first > last || std::cmp_greater_equal(last, kSlots)) return row.Unexpected();
    std::vector<Address> nodes;
    for (std::size_t j = 2; j < row.size(); ++j) {
      std::optional<Address> address = address_of(row[j]);
      if (!address) return absl::FailedPreconditionError("a cluster node announces no address");
      nodes.push_back(*std::move(address));
    }
    if (nodes.empty()) return row.Unexpected();
    ranges.push_back({.first = static_cast<ClusterSlot>(first),
                      .last = static_cast<ClusterSlot>(last),
                      .primary = nodes.front(),
                      .replicas = {nodes.begin() + 1, nodes.end()}});
  }
  return ranges;
}

std::optional<Address> ParseRedirect(std::string_view error, const Address& source) {
  const std::string_view target = error.substr(error.rfind(' ') + 1);
  const std::size_t colon = target.rfind(':');  // An IPv6 host comes without brackets.
  if (colon == std::string_view::npos) return std::nullopt;
  return MakeAddress(target.substr(0, colon),
                     ParseNumber<std::uint16_t>(target.substr(colon + 1)).value_or(0), source);
}

absl::StatusOr<Pool::Loan> Node::Borrow() {
  // An unfit server gets no command until a new connection has inspected it and found it fit.
  const auto usable = [this](const Connection& idle) { return !unfit_ && idle.Usable(); };
  return pool_.Borrow(usable, [this] {
    absl::StatusOr<std::unique_ptr<Connection>> opened = Open();
    if (!opened.ok()) Suspect();
    return opened;
  });
}

absl::StatusOr<std::unique_ptr<Connection>> Node::Open() {
  absl::StatusOr<std::unique_ptr<Connection>> connection = Connection::Open(address_, settings_);
  if (!connection.ok()) return connection;
  const absl::StatusOr<Reply> info = (*connection)->Call({"INFO"});
  if (absl::Status status = info.ok() ? Inspect(*info) : info.status(); !status.ok()) return status;
  return connection;
}

absl::Status Node::Inspect(ReplyView info) {
  const absl::StatusOr<ServerInfo> server =
      info.text() ? ReadServerInfo(*info.text()) : info.Unexpected();
  if (!server.ok()) {
    unfit_ = true;
    // The host name may now mean another server, which only a new connection would reach.
    CloseIdle();
    return server.status();
  }
  primary_ = server->primary;
  replicas_.Note(server->replicas);
  in_cluster_ = server->in_cluster;
  next_inspection_ = Clock::now() + kInspectionInterval;
  unfit_ = false;
  suspect_ = false;
  return absl::OkStatus();
}

absl::Status Node::Blame(const absl::Status& failure) const {
  return {failure.code(), absl::StrCat(address_.ToString(), ": ", failure.message())};
}

Topology::Topology(const Settings& settings)
    : settings_(settings), seed_(NodeAt(settings.url.address)), members_{&seed_} {
  for (std::atomic<Node*>& owner : owners_) owner.store(&seed_, std::memory_order_relaxed);
}

Node& Topology::NodeAt(const Address& address) {
  const internal::MutexLock lock(nodes_mutex_);
  return nodes_.try_emplace(address, address, settings_).first->second;
}

absl::Status Topology::Discover() {
  if (absl::Status status = Visit(seed_); !status.ok()) return status;
  clustered_ = seed_.in_cluster();
  if (!clustered_) return absl::OkStatus();
  const internal::MutexLock lock(refresh_mutex_);
  if (absl::Status status = LoadFrom(seed_); !status.ok()) return seed_.Blame(status);
  // Replicas are inspected too, since they may be promoted. A node that is down is inspected when
  // it comes back.
  for (Node* member : members_) {
    if (absl::Status status = Visit(*member); !status.ok() && !absl::IsUnavailable(status)) {
      return status;
    }
  }
  return absl::OkStatus();
}

absl::Status Topology::LoadFrom(Node& source) {
  absl::StatusOr<Pool::Loan> loan = source.Borrow();
  if (!loan.ok()) return loan.status();
  const absl::StatusOr<Reply> reply = (*loan)->Call({"CLUSTER", "SLOTS"});
  if (!reply.ok()) return reply.status();
  source.Return(*std::move(loan));
  const absl::StatusOr<std::vector<SlotRange>> ranges = ParseSlots(*reply, source.address());
  if (!ranges.ok()) return ranges.status();

  std::set<Address> primaries;
  for (const SlotRange& range : *ranges) primaries.insert(range.primary);
  const auto voters = std::make_shared<const std::set<Address>>(std::move(primaries));
  std::set<Node*> members = {&seed_};
  for (const SlotRange& range : *ranges) {
    Node& primary = NodeAt(range.primary);
    primary.replicas().List(range.replicas, voters);
    for (ClusterSlot slot = range.first; slot <= range.last; ++slot) SetOwner(slot, primary);
    members.insert(&primary);
    for (const Address& replica : range.replicas) members.insert(&NodeAt(replica));
  }
  for (Node* former : members_) {
    if (!members.contains(former)) former->CloseIdle();
  }
  members_.assign(members.begin(), members.end());
  return absl::OkStatus();
}

void Topology::RefreshIfDoubted() {
  if (!doubted_) return;
  const std::unique_lock lock(refresh_mutex_, std::try_to_lock);
  if (!lock.owns_lock()) return;
  AssumeHeld(refresh_mutex_);
  if (Clock::now() < next_refresh_) return;
  // The nodes take turns, since one that is cut off keeps an old map. Suspect ones are a last
  // resort, since each may cost a timeout.
  std::vector<Node*> sources;
  std::ranges::remove_copy_if(members_, std::back_inserter(sources), &Node::suspect);
  if (sources.empty()) sources = members_;
  Node& source = *sources[refreshes_++ % sources.size()];
  doubted_ = false;
  if (LoadFrom(source).ok()) {
    next_refresh_ = Clock::now() + kRefreshInterval;
  } else {
    source.Suspect();
    doubted_ = true;
  }
}

std::optional<ClusterSlot> Topology::NextPrimaryAfter(ClusterSlot slot) const {
  std::set<const Node*> seen;
  for (ClusterSlot next = 0; next < kSlots; ++next) {
    if (seen.insert(&OwnerOf(next)).second && next > slot) return next;
  }
  return std::nullopt;
}

}  // namespace once::remote
