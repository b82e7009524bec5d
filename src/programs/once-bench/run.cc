#include "programs/once-bench/run.h"

#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <future>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/random.h"

namespace once::bench {
namespace {

// A closed loop on the linked-in store times one call in this many, since reading the clock twice
// costs as much as the call.
constexpr std::uint64_t kCallsPerSample = 16;

// Waking can take this long, and would count as latency.
constexpr std::chrono::microseconds kWakingTime{200};

// The integral of x^-s, and its inverse, give ranks with Zipf's distribution in constant space.
double ZipfIntegral(double x, double s) {
  return s == 1 ? std::log(x) : (std::pow(x, 1 - s) - 1) / (1 - s);
}
double ZipfInverse(double y, double s) {
  return s == 1 ? std::exp(y) : std::pow(1 + y * (1 - s), 1 / (1 - s));
}

void PinTo(int cpu) {
  cpu_set_t set{};
  CPU_SET(cpu, &set);
  if (sched_setaffinity(0, sizeof set, &set) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot pin a thread");
  }
}

using Threads = std::vector<std::future<void>>;

// Starts `work(i)` on a thread for each worker. A future rethrows what its thread threw.
void Start(const Plan& plan, Threads& threads, const std::function<void(std::size_t)>& work) {
  const std::vector<int> cpus = AllowedCpus();
  for (std::size_t i = 0; i < plan.threads; ++i) {
    threads.push_back(std::async(std::launch::async, [=, pin = plan.pin] {
      if (pin) PinTo(cpus[i % cpus.size()]);
      work(i);
    }));
  }
}

void Finish(Threads& threads) {
  for (std::future<void>& thread : threads) thread.get();
}

void OnEachThread(const Plan& plan, const std::function<void(std::size_t)>& work) {
  Threads threads;
  Start(plan, threads, work);
  Finish(threads);
}

}  // namespace

Worker::Worker(const Plan& plan, std::size_t number, std::span<Seat> seats,
               std::unique_ptr<Client> client, bool spin)
    : plan_(plan),
      number_(number),
      seats_(seats),
      client_(std::move(client)),
      spin_(spin),
      random_(internal::RandomBits().lo),
      zipf_range_(ZipfIntegral(static_cast<double>(seats.size() + 1), plan.zipf)) {
  for (std::size_t i = 0; i < picks_.size(); ++i) picks_[i] = &seats_[RandomWord() % seats_.size()];
}

std::uint64_t Worker::RandomWord() {
  random_ += 0x9e3779b97f4a7c15;
  const auto product = __uint128_t{random_} * (random_ ^ 0xd1342543de82ef95);
  return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
}

const Seat& Worker::PickSeat() {
  const double area = RandomShare() * zipf_range_;
  const double rank = plan_.zipf == 0 ? area : ZipfInverse(area, plan_.zipf) - 1;
  const Seat* const later = &seats_[std::min(static_cast<std::size_t>(rank), seats_.size() - 1)];
  __builtin_prefetch(later, 1);
  return *std::exchange(picks_[pick_count_++ % picks_.size()], later);
}

bool Worker::WaitUntil(Clock::time_point due) const {
  const Clock::time_point wake = spin_ ? due - kWakingTime : due;
  for (auto now = Clock::now(); now < due; now = Clock::now()) {
    if (*stop_) return false;
    if (now < wake) {
      std::this_thread::sleep_until(std::min(wake, now + kLongestSleep));
    } else {
      std::this_thread::yield();
    }
  }
  return true;
}

void Worker::Call(std::size_t count, auto call) {
  won_.clear();
  if (count == 0) return;
  std::optional<Clock::time_point> sent;
  if (plan_.rate > 0) {
    // Latency counts from when the call should have been made, so a stall delays all behind it.
    const double offset =
        static_cast<double>(operations_ * plan_.threads + number_ * count) / plan_.rate;
    sent = start_ + std::chrono::duration_cast<Clock::duration>(
                        std::chrono::duration<double>(std::min(offset, plan_.seconds)));
    out_of_time_ = !WaitUntil(*sent) || offset >= plan_.seconds;
    if (out_of_time_) {
      // The step must still be finished, to keep the ledger whole, but it is no part of the run.
      call();
      return;
    }
  } else if (!plan_.url.empty() || plan_.durable || RandomWord() % kCallsPerSample == 0) {
    sent = Clock::now();
  }
  call();
  if (sent) {
    tally_.latency.Add(
        static_cast<std::uint64_t>(std::chrono::nanoseconds(Clock::now() - *sent).count()));
  }
  operations_ += count;
}

void Worker::Spend(const Worker& rival) {
  tickets_.clear();
  tokens_.clear();
  for (std::size_t i = 0; i < plan_.pipeline; ++i) {
    const bool duplicate = plan_.duplicates > 0 && RandomShare() < plan_.duplicates;
    const std::optional<Ticket> ticket = (duplicate ? rival.spending_ : PickSeat()).Read();
    if (!ticket) continue;
    if (!duplicate && plan_.duplicates > 0) spending_.Fill(*ticket);
    tickets_.push_back(*ticket);
    tokens_.push_back(ticket->token);
  }
  // Every seat was vacant, and whoever is to fill one may be waiting for this CPU.
  if (tickets_.empty()) std::this_thread::yield();
  Call(tokens_.size(), [&] { client_->Consume(tokens_, won_); });

  std::size_t wins = 0;
  for (std::size_t i = 0; i < tickets_.size(); ++i) {
    if (!won_[i]) {
      ++tally_.refused;
    } else if (seats_[tickets_[i].seat].Vacate(tickets_[i].turn)) {
      tickets_[wins++] = tickets_[i];
    } else {
      ++tally_.wrong;
    }
  }
  tally_.won += wins;
  Call(wins, [&] { client_->Issue({tokens_.data(), wins}); });
  for (std::size_t i = 0; i < wins; ++i) {
    seats_[tickets_[i].seat].Fill({tokens_[i], tickets_[i].seat, tickets_[i].turn + 1});
  }
}

void Worker::Miss() {
  tokens_.resize(plan_.pipeline);
  std::ranges::generate(tokens_, internal::RandomToken);
  Call(tokens_.size(), [&] { client_->Consume(tokens_, won_); });
  for (const bool won : won_) ++(won ? tally_.wrong : tally_.refused);
}

void Worker::Claim() {
  tokens_.resize(plan_.pipeline);
  std::ranges::generate(tokens_, internal::RandomToken);
  Call(tokens_.size(), [&] { client_->Claim(tokens_, won_); });
  for (const bool won : won_) ++(won ? tally_.won : tally_.wrong);
  Call(tokens_.size(), [&] { client_->Erase(tokens_, won_); });
  for (const bool won : won_) tally_.wrong += won ? 0 : 1;
}

void Worker::Run(const Worker& rival, Clock::time_point start, const std::atomic<bool>& stop) {
  start_ = start;
  stop_ = &stop;
  prctl(PR_SET_TIMERSLACK, 1UL);  // By default a sleep may end 50 microseconds late.
  while (!out_of_time_ && !stop.load(std::memory_order_relaxed)) {
    const double choice = RandomShare() * (plan_.spend + plan_.miss + plan_.claim);
    if (choice < plan_.spend) {
      Spend(rival);
    } else if (choice < plan_.spend + plan_.miss) {
      Miss();
    } else {
      Claim();
    }
  }
}

void Worker::ForOwnSeats(auto visit) {
  constexpr std::size_t kBatch = 1000;
  const std::size_t end = seats_.size() * (number_ + 1) / plan_.threads;
  for (std::size_t first = seats_.size() * number_ / plan_.threads; first < end; first += kBatch) {
    tokens_.resize(std::min(kBatch, end - first));
    visit(first);
  }
}

void Worker::Fill() {
  ForOwnSeats([&](std::size_t first) {
    client_->Issue(tokens_);
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      seats_[first + i].Fill({tokens_[i], first + i});
    }
  });
}

void Worker::Drain() {
  ForOwnSeats([&](std::size_t first) {
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      tokens_[i] = seats_[first + i].Read().value().token;
    }
    won_.clear();
    client_->Consume(tokens_, won_);
    for (const bool won : won_) tally_.wrong += won ? 0 : 1;
  });
}

void Worker::Report(Result& result) const {
  result.operations.push_back(operations_);
  result.won += tally_.won;
  result.refused += tally_.refused;
  result.wrong += tally_.wrong;
  result.latency.Merge(tally_.latency);
}

std::vector<int> AllowedCpus() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

Result Run(const Plan& plan, const std::atomic<int>& signal) {
  const std::unique_ptr<Target> target = MakeTarget(plan);
  std::vector<Seat> seats(plan.live);
  const bool spin = plan.threads <= AllowedCpus().size();
  std::deque<Worker> workers;
  for (std::size_t i = 0; i < plan.threads; ++i) {
    workers.emplace_back(plan, i, seats, target->NewClient(), spin);
  }
  OnEachThread(plan, [&](std::size_t i) { workers[i].Fill(); });

  Result result;
  const std::optional<std::uint64_t> contentions = target->Contentions();
  std::atomic<bool> stop = false;
  Threads threads;
  // If a thread cannot be started, this promise breaks, and that ends those that wait for it.
  std::promise<Worker::Clock::time_point> go;
  Start(plan, threads, [&, start = go.get_future().share()](std::size_t i) {
    const absl::Cleanup stop_the_others = [&stop] { stop = true; };
    workers[i].Run(workers[(i + 1) % workers.size()], start.get(), stop);
  });
  const Worker::Clock::time_point start = Worker::Clock::now();
  go.set_value(start);
  const auto end = start + std::chrono::duration_cast<Worker::Clock::duration>(
                               std::chrono::duration<double>(plan.seconds));
  for (auto now = start; now < end && !stop && signal == 0; now = Worker::Clock::now()) {
    std::this_thread::sleep_until(std::min(end, now + Worker::kLongestSleep));
  }
  stop = true;
  Finish(threads);
  result.seconds = std::chrono::duration<double>(Worker::Clock::now() - start).count();
  if (contentions) result.contentions = target->Contentions().value_or(*contentions) - *contentions;
  result.memory_bytes = target->MemoryBytes();

  OnEachThread(plan, [&](std::size_t i) { workers[i].Drain(); });
  for (const Worker& worker : workers) worker.Report(result);
  return result;
}

}  // namespace once::bench
