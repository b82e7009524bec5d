// Issues tickets on a fresh server and then redeems them, in pipelines, and checks each reply. It
// prints the two rates and the server's resident bytes for each live ticket.
//
//   tickets-load commands|scripts PORT PID TICKETS PER-SUBJECT PAYLOAD-BYTES

#include <hiredis.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "../common/measure.h"
#include "workload.h"

namespace once::bench {
namespace {

constexpr std::size_t kConnections = 4;
constexpr std::size_t kDepth = 64;

// The scripts keep the promises of an issue and a redemption: purposes, reuse, and revocation by
// subject and by purpose. The client draws and hashes the ticket, so the server does neither.
//
// Keys: the ticket's hash, the subject. Arguments: purpose, subject, TTL, payload, a new
// generation.
constexpr std::string_view kIssue = R"(redis.call('HSETNX', KEYS[2], ARGV[1], ARGV[5])
if redis.call('PTTL', KEYS[2]) < tonumber(ARGV[3]) then redis.call('PEXPIRE', KEYS[2], ARGV[3]) end
local ticket = cmsgpack.pack(redis.call('HGET', KEYS[2], ARGV[1]), ARGV[2], ARGV[4])
return redis.call('SET', KEYS[1], ticket, 'PX', ARGV[3]))";
// Keys: the ticket's hash. Arguments: purpose.
constexpr std::string_view kRedeem = R"(local ticket = redis.call('GET', KEYS[1])
if not ticket then return {'invalid'} end
local generation, subject, payload = cmsgpack.unpack(ticket)
if generation == '' then return {'reused', subject} end
if redis.call('HGET', 's:' .. subject, ARGV[1]) ~= generation then return {'invalid'} end
redis.call('SET', KEYS[1], cmsgpack.pack('', subject), 'KEEPTTL')
return {'won', subject, payload})";

std::string_view TextOf(const redisReply& reply) { return {reply.str, reply.len}; }

class Link {
 public:
  explicit Link(int port) : context_(redisConnect("127.0.0.1", port), redisFree) {
    Expect(context_ != nullptr && context_->err == 0, "connecting");
  }

  void Queue(const auto&... words) {
    command_.assign("*").append(std::to_string(sizeof...(words))).append("\r\n");
    for (const std::string_view word : {std::string_view(words)...}) {
      command_.append("$").append(std::to_string(word.size())).append("\r\n");
      command_.append(word).append("\r\n");
    }
    redisAppendFormattedCommand(context_.get(), command_.data(), command_.size());
  }

  auto Receive() {
    void* reply = nullptr;
    Expect(redisGetReply(context_.get(), &reply) == REDIS_OK, "reading");
    Expect(static_cast<redisReply*>(reply)->type != REDIS_REPLY_ERROR, "no error reply");
    return std::unique_ptr<redisReply, void (*)(void*)>(static_cast<redisReply*>(reply),
                                                        freeReplyObject);
  }

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  std::string command_;
};

// Returns the calls a second.
double Pipelined(int port, std::size_t calls, auto send, auto check) {
  const double seconds = TimeOnThreads(kConnections, [&](std::size_t thread) {
    Link link(port);
    for (std::size_t first = thread * kDepth; first < calls; first += kConnections * kDepth) {
      const std::size_t end = std::min(first + kDepth, calls);
      for (std::size_t i = first; i < end; ++i) send(link, i);
      for (std::size_t i = first; i < end; ++i) check(*link.Receive(), i);
    }
  });
  return static_cast<double>(calls) / seconds;
}

std::string LoadScript(int port, std::string_view source) {
  Link link(port);
  link.Queue("SCRIPT", "LOAD", source);
  return std::string(TextOf(*link.Receive()));
}

// 160 bits of a hash of the purpose and the ticket.
std::string KeyOf(std::string_view ticket) {
  return {internal::Sha256(std::string(kPurpose).append(ticket)).data(), 20};
}

void Run(bool scripts, int port, int pid, const Workload& load) {
  const std::string issue = scripts ? LoadScript(port, kIssue) : "";
  const std::string redeem = scripts ? LoadScript(port, kRedeem) : "";
  const std::string ttl = std::to_string(std::chrono::milliseconds(kTtl).count());
  const std::string payload(load.payload_bytes, 'p');
  std::vector<std::string> tickets(load.tickets);

  const double empty_bytes = ResidentBytes(pid);
  const double issued = Pipelined(
      port, load.tickets,
      [&](Link& link, std::size_t i) {
        const std::string subject = load.Subject(i);
        if (!scripts) {
          return link.Queue("ONCE.TICKET.ISSUE", kPurpose, subject, ttl, "PAYLOAD", payload);
        }
        tickets[i] = DrawTicket();
        std::array<char, 8> generation;
        internal::DrawSecret(generation);
        link.Queue("EVALSHA", issue, "2", KeyOf(tickets[i]), "s:" + subject, kPurpose, subject, ttl,
                   payload, internal::View(generation));
      },
      [&](const redisReply& reply, std::size_t i) {
        if (!scripts) tickets[i] = TextOf(reply);
      });
  const double bytes = (ResidentBytes(pid) - empty_bytes) / static_cast<double>(load.tickets);
  const double redeemed = Pipelined(
      port, load.tickets,
      [&](Link& link, std::size_t i) {
        const std::string& ticket = tickets[load.Shuffled(i)];
        scripts ? link.Queue("EVALSHA", redeem, "1", KeyOf(ticket), kPurpose)
                : link.Queue("ONCE.TICKET.REDEEM", kPurpose, ticket);
      },
      [&](const redisReply& reply, std::size_t i) {
        Expect(reply.elements == 3 && TextOf(*reply.element[0]) == "won" &&
                   TextOf(*reply.element[1]) == load.Subject(load.Shuffled(i)) &&
                   TextOf(*reply.element[2]) == payload,
               "each ticket wins");
      });
  std::printf("%.0f %.0f %.1f\n", issued, redeemed, bytes);
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  if (argc != 7) {
    std::fputs("usage: tickets-load commands|scripts PORT PID TICKETS PER-SUBJECT PAYLOAD-BYTES\n",
               stderr);
    return 2;
  }
  once::bench::Run(std::string_view(argv[1]) == "scripts", std::stoi(argv[2]), std::stoi(argv[3]),
                   {std::stoul(argv[4]), std::stoul(argv[5]), std::stoul(argv[6])});
}
