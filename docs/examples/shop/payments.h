// The shop's business database. Its unique index is the last line of defence: the store and SQLite
// commit separately, so only SQLite can promise that an order has one payment.

#ifndef SHOP_PAYMENTS_H_
#define SHOP_PAYMENTS_H_

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

struct sqlite3;

namespace shop {

// Safe from any thread. Throws `std::runtime_error` if SQLite fails.
class Payments {
 public:
  explicit Payments(const std::filesystem::path& file);

  // Returns false if the order has a payment already.
  bool Add(std::string_view order, std::string_view request_key);
  int Count(std::string_view order);
  // The order that this request paid, if it got that far.
  std::optional<std::string> OrderPaidBy(std::string_view request_key);

 private:
  // The first column of the first row, if there is one.
  std::optional<std::string> Query(const char* sql,
                                   std::initializer_list<std::string_view> arguments = {});

  std::mutex mutex_;
  std::shared_ptr<sqlite3> database_;
};

}  // namespace shop

#endif  // SHOP_PAYMENTS_H_
