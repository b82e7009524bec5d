#include "resp/worker.h"

#include "resp/script/interpreter.h"

namespace once::resp {

Worker::Worker(Service& service)
    : service_(service), batch_(service.engine(), service.commands()), unit_(service) {}

Worker::~Worker() = default;

}  // namespace once::resp
