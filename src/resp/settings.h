// What the owner of a RESP service chooses.

#ifndef ONCE_RESP_SETTINGS_H_
#define ONCE_RESP_SETTINGS_H_

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <string>

namespace once::resp {

struct Limits {
  // A command past one of these gets a protocol error, and its connection is closed.
  size_t word_bytes = size_t{64} << 20;
  size_t command_words = size_t{1} << 20;
  size_t command_bytes = size_t{128} << 20;

  // Commands queued by MULTI, with the keys being watched. Past it, the transaction is aborted.
  size_t transaction_bytes = size_t{64} << 20;
  // The reply to one command. Past it, the command is undone and gets an error.
  size_t reply_bytes = size_t{256} << 20;
  // The channels and patterns that one connection subscribes to. Past it, SUBSCRIBE is refused.
  size_t subscription_bytes = size_t{16} << 20;
  // Messages that wait for one subscriber, and for all. Past either, the subscriber is closed.
  size_t subscriber_bytes = size_t{32} << 20;
  size_t all_subscribers_bytes = size_t{256} << 20;

  std::chrono::milliseconds script_time{5000};
};

struct Settings {
  // Empty: no password is asked for.
  std::string password = {};
  Limits limits = {};
  // What CONFIG GET answers, by Redis's lower-case names. Put no secret here.
  std::map<std::string, std::string> config = {};
  // For INFO.
  int port = 0;
  // Called by SHUTDOWN on a worker's thread, so it must not wait for the workers to stop.
  // Without it, SHUTDOWN is refused.
  std::function<void()> shutdown = {};
};

}  // namespace once::resp

#endif  // ONCE_RESP_SETTINGS_H_
