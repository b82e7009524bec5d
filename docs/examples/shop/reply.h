// The shop's replies. No text is escaped, so pass only the shop's own words and checked input.

#ifndef SHOP_REPLY_H_
#define SHOP_REPLY_H_

#include <httplib.h>

#include <string>

namespace shop {

inline void Reply(httplib::Response& response, int status, const std::string& json) {
  response.status = status;
  response.set_header("Cache-Control", "no-store");
  response.set_content(json, "application/json");
}

// Gives the shopper a sentence that says what went wrong.
inline void Refuse(httplib::Response& response, int status, const std::string& reason) {
  Reply(response, status, R"({"detail":")" + reason + R"("})");
}

}  // namespace shop

#endif  // SHOP_REPLY_H_
