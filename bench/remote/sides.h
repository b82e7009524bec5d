// The two ways to do each job on a server: a remote store, and the plainest commands.

#ifndef ONCE_BENCH_REMOTE_SIDES_H_
#define ONCE_BENCH_REMOTE_SIDES_H_

#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../common/raw_redis.h"
#include "../common/round_trips.h"
#include "base/random.h"
#include "once/store.h"
#include "remote/scripts.h"

namespace once::bench {

inline constexpr std::string_view kFingerprint = "0123456789abcdef0123456789abcdef";

// A call with all its text made beforehand, so that no side is timed making it.
struct Job {
  int thread;
  std::string key;
  std::string owner;
  std::string_view value;  // Of a claim.
  std::string_view response;
  std::chrono::milliseconds ttl;
  Token token = internal::RandomToken();

  std::string ttl_ms = std::to_string(ttl.count());
  std::string secret = token.ToString();
  std::string attempt = std::string(kFingerprint) + secret;
  std::string token_key = "token:" + secret;
  std::string request_key = "request:" + owner + ":" + key;
  std::string lock_key = "lock:" + key;
};

// `bytes` is each job's response, and its value if the load gives values a size.
inline std::vector<Job> MakeJobs(const Load& load, const std::vector<Call>& calls,
                                 std::string_view bytes) {
  std::vector<Job> jobs;
  for (const Call& call : calls) {
    jobs.push_back({.thread = static_cast<int>(jobs.size()) % load.threads,
                    .key = call.key,
                    .owner = call.owner,
                    .value = load.value_bytes > 0 ? bytes : call.owner,
                    .response = bytes,
                    .ttl = call.ttl});
  }
  return jobs;
}

// Each method says whether it won. An error or a wrong replay ends the program.
class Side {
 public:
  virtual ~Side() = default;
  virtual bool Issue(Job& job) = 0;
  virtual bool Consume(Job& job) = 0;
  virtual bool Claim(Job& job) = 0;
  virtual bool CompareAndDelete(Job& job) = 0;
  // Begins and completes, or else gets the first response.
  virtual bool Run(Job& job) = 0;
  virtual bool LockAndRelease(Job& job) = 0;
};

class StoreSide final : public Side {
 public:
  explicit StoreSide(Store store) : store_(std::move(store)) {}

  bool Issue(Job& job) override {
    job.token = store_.tokens().Issue(job.owner, job.ttl).value();
    return true;
  }
  bool Consume(Job& job) override { return Won(store_.tokens().Consume(job.token, job.owner)); }
  bool Claim(Job& job) override { return Won(store_.keys().Claim(job.key, job.value, job.ttl)); }
  bool CompareAndDelete(Job& job) override {
    return Won(store_.keys().CompareAndDelete(job.key, job.value));
  }
  bool Run(Job& job) override {
    Admission begun = store_.requests().Begin(
        {.scope = job.owner, .key = job.key, .fingerprint = kFingerprint, .keep = job.ttl});
    Expect(begun.guard ? begun.guard->Complete(job.response).won()
                       : begun.answer.response == job.response,
           "a request");
    return begun.guard.has_value();
  }
  bool LockAndRelease(Job& job) override {
    OutcomeOf<Lease> lock = store_.locks().Acquire(job.key, job.ttl);
    Expect(lock.won(), "a lock");
    return Won(lock.value().Release());
  }

 private:
  static bool Won(const Outcome& outcome) {
    Expect(!outcome.error(), "a call to the store");
    return outcome.won();
  }

  Store store_;
};

// One command where there is one, and otherwise the shortest script that keeps the same promises:
// a request or a lock gets a fencing number, and only its holder can end it.
class RawSide final : public Side {
 public:
  // `server` is the arguments of a `RawRedis`.
  explicit RawSide(int threads, const auto&... server) {
    for (int thread = 0; thread < threads; ++thread) links_.emplace_back(server...);
    for (const remote::Script* script : {&remote::ConsumeScript(), &take_, &complete_}) {
      links_.front().Call("SCRIPT", "LOAD", script->source);
    }
  }

  bool Issue(Job& job) override {
    return Call(job, "SET", job.token_key, job.owner, "PX", job.ttl_ms).text() == "OK";
  }
  bool Consume(Job& job) override { return DeleteIf(job, job.token_key, job.owner); }
  bool Claim(Job& job) override {
    return Call(job, "SET", job.key, job.value, "NX", "PX", job.ttl_ms).text() == "OK";
  }
  bool CompareAndDelete(Job& job) override { return DeleteIf(job, job.key, job.value); }
  bool Run(Job& job) override {
    const remote::Reply taken = Take(job, job.request_key, job.attempt, "30000");
    if (!taken.integer()) {
      Expect(taken.text() == job.response, "a replay");
      return false;
    }
    const remote::Reply completed = Call(job, "EVALSHA", complete_.sha1, "1", job.request_key,
                                         job.attempt, job.response, job.ttl_ms);
    Expect(completed.text() == "OK", "a request");
    return true;
  }
  bool LockAndRelease(Job& job) override {
    Expect(Take(job, job.lock_key, job.secret, job.ttl_ms).integer().has_value(), "a lock");
    return DeleteIf(job, job.lock_key, job.secret);
  }

 private:
  remote::Reply Call(const Job& job, const auto&... words) {
    return links_[job.thread].Call(words...);
  }
  // Answers a fencing number, or what the key already holds.
  remote::Reply Take(const Job& job, std::string_view key, std::string_view value,
                     std::string_view ms) {
    return Call(job, "EVALSHA", take_.sha1, "2", key, "fence", value, ms);
  }
  bool DeleteIf(const Job& job, std::string_view key, std::string_view value) {
    return Call(job, "EVALSHA", remote::ConsumeScript().sha1, "1", key, value).integer() == 1;
  }

  const remote::Script take_{
      "return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'GET', 'PX', ARGV[2]) "
      "or redis.call('INCR', KEYS[2])"};
  const remote::Script complete_{
      "return redis.call('GET', KEYS[1]) == ARGV[1] "
      "and redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])"};
  std::vector<RawRedis> links_;  // One for each thread.
};

}  // namespace once::bench

#endif  // ONCE_BENCH_REMOTE_SIDES_H_
