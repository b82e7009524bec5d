// What the metrics port serves.

#ifndef ONCE_SERVER_HTTP_PAGE_H_
#define ONCE_SERVER_HTTP_PAGE_H_

#include <functional>
#include <map>
#include <string>

namespace once::server {

struct HttpPage {
  std::string text;
  const char* status = "200 OK";
};

// By path.
using HttpPages = std::map<std::string, std::function<HttpPage()>>;

}  // namespace once::server

#endif  // ONCE_SERVER_HTTP_PAGE_H_
