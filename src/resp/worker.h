// What the sessions of one thread share, so that an idle session holds next to nothing.

#ifndef ONCE_RESP_WORKER_H_
#define ONCE_RESP_WORKER_H_

#include <memory>

#include "resp/batch.h"
#include "resp/meter.h"
#include "resp/service.h"
#include "resp/unit.h"

namespace once::resp {
namespace script {
class Interpreter;
}  // namespace script

// A worker and its sessions are used by one thread at a time. It must outlive its sessions.
class Worker {
 public:
  explicit Worker(Service& service);

  Service& service() const { return service_; }
  Batch& batch() { return batch_; }
  Unit& unit() { return unit_; }
  Meter& meter() { return meter_; }
  // Null until a script needs it. A `shared_ptr` can be destroyed without linking Lua.
  std::shared_ptr<script::Interpreter>& interpreter() { return interpreter_; }

 private:
  Service& service_;
  Batch batch_;
  Unit unit_;
  Meter meter_;
  std::shared_ptr<script::Interpreter> interpreter_;
};

}  // namespace once::resp

#endif  // ONCE_RESP_WORKER_H_
