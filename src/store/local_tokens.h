// The part of a local store that owns the engine and serves tokens.

#ifndef ONCE_STORE_LOCAL_TOKENS_H_
#define ONCE_STORE_LOCAL_TOKENS_H_

#include <memory>

#include "store/backend.h"
#include "store/engine.h"

namespace once::internal {

class LocalTokens : public Backend {
 public:
  explicit LocalTokens(std::unique_ptr<Engine> engine);
  LocalTokens(const LocalTokens&) = delete;
  LocalTokens& operator=(const LocalTokens&) = delete;

  absl::Status Issue(std::string_view owner, Millis ttl, std::span<Token> tokens,
                     Position& position) final;
  Outcome Consume(const Token& token, std::string_view owner, Position& position) final;
  std::vector<Outcome> ConsumeMany(std::span<const Token> tokens,
                                   std::span<const std::string_view> owners,
                                   Position& position) final;
  Outcome Revoke(const Token& token, Position& position) final;

 protected:
  // What every call gets in a forked child.
  static absl::Status ForkedError();

  std::unique_ptr<Engine> engine_;
};

}  // namespace once::internal

#endif  // ONCE_STORE_LOCAL_TOKENS_H_
