// What each workload sends for one token, and the replies that it must get.
//
//   issue        SET key value EX 300
//   claim        SET key 1 EX 3600 NX, on keys that are not present
//   mixed-ttls   the same, with TTLs from 1 ms to 30 days
//   flushall     claim, with a FLUSHALL after each quarter of the tokens
//   hot-issue    issue, always of one key
//   hot-claim    claim of that key, after hot-issue, and so refused
//   lock         EVALSHA of a lock script and of an unlock script, shaped like Redisson's
//   request      ONCE.BEGIN, then ONCE.COMPLETE with a 256-byte response
//   set-request  the same job on Redis: SET NX, then SET
//
// These need an issue before them:
//
//   get          GET key
//   del          DEL key
//   misses       the same, but 19 keys in 20 were never issued
//   script       EVALSHA of compare-and-delete
//   watch        WATCH, GET, MULTI, DEL, EXEC
//   scan         issue again, while another connection lists every key with SCAN
//
// A workload may also be spelled out, as in "SADD {key} a;SCARD {key}>:1\r\n:1\r\n": commands with
// a semicolon between them, a '>', and their replies. {key} is the token's key and {i} its index.
// {n} visits the numbers below `members` in a scattered order.

#ifndef ONCE_BENCH_COMMON_RESP_LOAD_WORKLOADS_H_
#define ONCE_BENCH_COMMON_RESP_LOAD_WORKLOADS_H_

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver.h"
#include "link.h"

namespace once::bench {

struct Token {
  std::string key;
  std::string value;
  std::int64_t mixed_ttl_ms;
};

// Makes tokens that all differ.
class Mint {
 public:
  // `shape` is one of kKeyShapes. `value` is "id" for the id that ends the key, "owner" for another
  // UUID, or a number of bytes.
  Mint(std::string shape, std::string value);

  std::string NewKey();
  std::vector<Token> NewTokens(size_t count);

 private:
  const std::string shape_;
  const std::string value_;
  std::mt19937_64 random_{std::random_device{}()};
  std::uint64_t made_ = 0;
};

// With `repeat`, the tokens have been through this workload already. Loads scripts through `link`.
std::vector<Batch> Plan(std::string_view workload, std::span<const Token> tokens, size_t pipeline,
                        bool repeat, Mint& mint, Link& link);

inline bool IsSpelledOut(std::string_view workload) { return workload.find('>') != workload.npos; }
std::vector<Batch> PlanSpelledOut(std::string_view workload, std::span<const Token> tokens,
                                  size_t pipeline, size_t members);

}  // namespace once::bench

#endif  // ONCE_BENCH_COMMON_RESP_LOAD_WORKLOADS_H_
