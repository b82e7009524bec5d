#include "harness.h"

#include <utility>

#include "api/local_backend.h"
#include "resp/script/commands.h"

namespace once::resp {

std::string Integer(int64_t number) { return ":" + std::to_string(number) + "\r\n"; }

std::string Bulk(std::string_view bytes) {
  return Join({"$", std::to_string(bytes.size()), "\r\n", bytes, "\r\n"});
}

std::string Error(std::string_view text) { return Join({"-", text, "\r\n"}); }

std::string Array(WordList words) {
  std::string encoded = "*" + std::to_string(words.size()) + "\r\n";
  for (const std::string_view word : words) encoded += Bulk(word);
  return encoded;
}

std::vector<std::string> Bulks(std::string_view reply) {
  std::vector<std::string> bulks;
  for (bool is_bulk = false; !reply.empty();) {
    const std::string_view line = reply.substr(0, reply.find("\r\n"));
    reply.remove_prefix(line.size() + 2);
    if (is_bulk) bulks.emplace_back(line);
    is_bulk = !is_bulk && line.starts_with('$') && line != "$-1";
  }
  return bulks;
}

Connection::Connection(RespTest& test)
    : worker_(test.service()),
      session_(worker_, {.address = "127.0.0.1:1"}, [this] { ++wakes_; }) {}

std::string Connection::Send(std::string_view bytes, size_t budget) {
  std::string all;
  do {
    std::string output;
    session_.Feed(std::exchange(bytes, {}), output, budget);
    all += output;
  } while (session_.has_work());
  return all;
}

void RespTest::Start(Settings settings, const Options& options,
                     std::unique_ptr<internal::Log> log) {
  connection_.reset();
  service_.reset();
  auto engine = std::make_unique<internal::Engine>(options, &time_);
  engine->AttachLog(std::move(log));
  store_ = std::make_unique<Store>(internal::MakeLocalStore(std::move(engine)));
  service_ = std::make_unique<Service>(*store_, WithScripts(std::move(settings)));
  connection_ = std::make_unique<Connection>(*this);
}

void RespTest::Advance(std::chrono::milliseconds time) {
  time_.Advance(time);
  service_->engine().Tidy();
}

}  // namespace once::resp
