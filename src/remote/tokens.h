// Tokens on a server. A token is a key whose value is its owner.

#ifndef ONCE_REMOTE_TOKENS_H_
#define ONCE_REMOTE_TOKENS_H_

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "once/outcome.h"
#include "once/token.h"
#include "remote/layout.h"
#include "remote/router.h"

namespace once::remote {

// Fills `tokens` from the kernel. A pool in this process would be copied with a virtual machine,
// and the clones would draw the same tokens for the store that they share. The kernel reseeds when
// the hypervisor tells it of a clone. If the kernel fails, the process aborts.
void DrawFromKernel(std::span<Token> tokens);
// The same for at most 256 bytes.
void DrawFromKernel(std::span<char> bytes);

// Each method implements the `Backend` method of the same name. It takes one round trip for every
// few thousand tokens.
class RemoteTokens {
 public:
  RemoteTokens(Router& router, const Layout& layout) : router_(router), layout_(layout) {}

  absl::Status Issue(std::string_view owner, internal::Millis ttl, std::span<Token> tokens) const;
  Outcome Consume(const Token& token, std::string_view owner) const;
  [[nodiscard]] std::vector<Outcome> ConsumeMany(std::span<const Token> tokens,
                                                 std::span<const std::string_view> owners) const;
  Outcome Revoke(const Token& token) const;

 private:
  // `owners` has one owner for each token, or one for all.
  [[nodiscard]] Command MakeConsume(std::span<const Token> tokens,
                                    std::span<const std::string_view> owners) const;

  Router& router_;
  const Layout& layout_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_TOKENS_H_
