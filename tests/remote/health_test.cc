#include <chrono>

#include "once/monitoring.h"
#include "remote/proxy.h"
#include "remote/stores.h"
#include "remote/url.h"

namespace once {
namespace {

class RemoteHealth : public StoreTest {};
INSTANTIATE_TEST_SUITE_P(Each, RemoteHealth, testing::ValuesIn(RemoteStores()));

TEST_P(RemoteHealth, FailsWhileTheServerDoesNotAnswer) {
  EXPECT_TRUE(Health(*store).ok());
  options.timeout = std::chrono::milliseconds(300);
  Proxy proxy(remote::ParseUrl(url())->address.port);
  const Store client = Connect(proxy.url(), options).value();
  proxy.set_down(true);
  EXPECT_TRUE(absl::IsUnavailable(Health(client))) << Health(client);
}

}  // namespace
}  // namespace once
