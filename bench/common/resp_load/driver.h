// Sends requests that were encoded beforehand, and checks every byte of the replies.

#ifndef ONCE_BENCH_COMMON_RESP_LOAD_DRIVER_H_
#define ONCE_BENCH_COMMON_RESP_LOAD_DRIVER_H_

#include <ctime>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "link.h"

namespace once::bench {

// One pipeline of commands.
struct Batch {
  void Add(Words words, std::string_view expected) {
    AppendCommand(request, words);
    reply += expected;
  }

  std::string request;
  std::string reply;  // A '#' stands for a number that the server chooses.
};

double Seconds(clockid_t clock = CLOCK_MONOTONIC);

// Keeps one batch in flight on each link. Returns each batch's round-trip time in seconds, and
// throws at a wrong reply.
std::vector<double> Drive(std::deque<Link>& links, const std::vector<Batch>& batches);

}  // namespace once::bench

#endif  // ONCE_BENCH_COMMON_RESP_LOAD_DRIVER_H_
