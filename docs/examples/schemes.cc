// The schemes of docs/patterns.md. Each is tried twice, and must take effect once.

#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>

#include "once/store.h"

namespace {

using std::chrono_literals::operator""h;
using std::chrono_literals::operator""min;
using std::chrono_literals::operator""s;

int effects = 0;

std::string Charge() { return "receipt " + std::to_string(++effects); }
void Ship() { ++effects; }

void Submit(const once::Store& store, const std::string& user, const std::string& token) {
  if (store.tokens().Consume(token, user).won()) Charge();
}

void Deliver(const once::Store& store, const std::string& order_id) {
  if (store.keys().Claim("shipped:" + order_id, 24h * 30).won()) Ship();
}

void SellLast(const once::Store& store, const once::Record& seen) {
  const int left = std::stoi(seen.value) - 1;
  if (store.records().Update("stock:7", seen.version, std::to_string(left)).won()) Ship();
}

const once::StateMachine kOrder("unpaid", {{"unpaid", "paid"}, {"unpaid", "cancelled"}});

void OnPaymentNotice(const once::Store& store) {
  if (store.records().Move("order:7", kOrder, "paid").won()) Ship();
}

std::string Pay(const once::Store& store, const std::string& user, const std::string& key,
                const std::string& amount) {
  const once::Answer answer =
      store.requests().Run({.scope = user, .key = key, .fingerprint = amount}, [&] {
        if (amount.empty()) return once::Report::NothingHappened("no amount");
        return once::Report::Done(Charge());
      });
  return answer.response.value_or("no response yet");
}

std::uint64_t highest_fence = 0;

// The resource itself refuses a holder that has been overtaken.
void WriteReport(std::uint64_t fence) {
  if (fence < highest_fence) return;
  highest_fence = fence;
  ++effects;
}

void RunJob(const once::Store& store) {
  const auto lock = store.locks().Acquire("report", /*lease=*/30s, /*wait=*/5s);
  if (lock.won()) WriteReport(lock.value().fence());
}

}  // namespace

int main() {
  const once::Store store = once::Store::InMemory();
  const std::string token = store.tokens().Issue("alice", 5min)->ToString();
  const once::Record seen{
      .value = "1", .state = "", .version = store.records().Create("stock:7", "1").value()};
  if (!store.records().Create("order:7", kOrder).won()) return 1;

  for (int attempt = 0; attempt < 2; ++attempt) {
    if (Pay(store, "alice", "key-1", "10 EUR") != "receipt 1") return 1;
    Submit(store, "alice", token);
    Deliver(store, "7");
    SellLast(store, seen);
    OnPaymentNotice(store);
  }
  RunJob(store);
  WriteReport(highest_fence - 1);  // A holder that stalled.
  std::cout << "6 schemes, " << effects << " effects\n";
  return effects == 6 ? 0 : 1;
}
