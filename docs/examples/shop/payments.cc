#include "payments.h"

#include <sqlite3.h>

#include <stdexcept>

namespace shop {

Payments::Payments(const std::filesystem::path& file) {
  sqlite3* database = nullptr;
  const int code = sqlite3_open(file.c_str(), &database);
  database_.reset(database, sqlite3_close);
  if (code != SQLITE_OK) throw std::runtime_error(sqlite3_errstr(code));
  sqlite3_busy_timeout(database, 10'000);  // Another shop may be using the file.
  Query("CREATE TABLE IF NOT EXISTS payments (order_id TEXT NOT NULL, request_key TEXT NOT NULL)");
  Query("CREATE UNIQUE INDEX IF NOT EXISTS one_payment_an_order ON payments (order_id)");
}

bool Payments::Add(std::string_view order, std::string_view request_key) {
  return Query("INSERT INTO payments VALUES (?, ?) ON CONFLICT (order_id) DO NOTHING RETURNING 1",
               {order, request_key})
      .has_value();
}

int Payments::Count(std::string_view order) {
  return std::stoi(Query("SELECT count(*) FROM payments WHERE order_id = ?", {order}).value());
}

std::optional<std::string> Payments::OrderPaidBy(std::string_view request_key) {
  return Query("SELECT order_id FROM payments WHERE request_key = ?", {request_key});
}

std::optional<std::string> Payments::Query(const char* sql,
                                           std::initializer_list<std::string_view> arguments) {
  const std::lock_guard lock(mutex_);
  sqlite3_stmt* statement = nullptr;
  int code = sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement,
                                                                         sqlite3_finalize);
  int index = 0;
  for (const std::string_view text : arguments) {
    if (code != SQLITE_OK) break;
    code = sqlite3_bind_text(statement, ++index, text.data(), static_cast<int>(text.size()),
                             SQLITE_STATIC);
  }
  std::optional<std::string> first;
  // A write commits only with its last step.
  while (code == SQLITE_OK || code == SQLITE_ROW) {
    code = sqlite3_step(statement);
    if (code == SQLITE_ROW && !first) {
      first = reinterpret_cast<const char*>(sqlite3_column_text(statement, 0));
    }
  }
  if (code != SQLITE_DONE) throw std::runtime_error(sqlite3_errmsg(database_.get()));
  return first;
}

}  // namespace shop
