// Requests and locks, whose winners get an object to hold.

#include "once/requests.h"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "jni/operation.h"
#include "jni/wire.h"
#include "once/locks.h"
#include "once/store.h"

namespace once::jni {

using std::string_view;
using std::chrono::milliseconds;

static void Read(Arguments& in, Request& request) {
  in(request.scope, request.key, request.fingerprint);
  in.Override(request.note, request.lease, request.keep, request.wait);
  in(request.issued, request.takeover, request.renew);
}

static void Write(Reply& out, Admission admission) {
  Answer& answer = admission.answer;
  if (answer.kind == Answer::Kind::kError) return out.Fail(answer.status);
  out(admission.guard.has_value());
  if (!admission.guard) return out(answer.kind, std::move(answer.response), answer.lease_left);
  out(admission.guard->fence());
  out(Hold<RequestGuard>(*std::move(admission.guard)));
}

static void Write(Reply& out, const RequestInfo& info) {
  out(info.scope, info.key, info.state, info.fence, info.started.time_since_epoch(), info.note,
      info.response);
}

static void Write(Reply& out, const UnknownRequests& page) { out(page.requests, page.cursor); }

static void Write(Reply& out, Lease lease) {
  out(lease.fence());
  out(Hold<Lease>(std::move(lease)));
}

namespace {

const Operation kOperations[] = {
    Deferrable("requests.begin",
               [](Store& store, Request request, auto... done) {
                 return store.requests().Begin(request, std::move(done)...);
               }),
    Deferrable("requests.inspect",
               [](Store& store, string_view scope, string_view key, auto... done) {
                 return store.requests().Inspect(scope, key, std::move(done)...);
               }),
    Deferrable("requests.listUnknown",
               [](Store& store, string_view cursor, auto... done) {
                 return store.requests().ListUnknown(cursor, std::move(done)...);
               }),
    Deferrable(
        "requests.resolveAsRetry",
        [](Store& store, string_view scope, string_view key, std::uint64_t fence, auto... done) {
          return store.requests().ResolveAsRetry(scope, key, fence, std::move(done)...);
        }),
    Deferrable("requests.resolveAsDone",
               [](Store& store, string_view scope, string_view key, std::uint64_t fence,
                  string_view response, auto... done) {
                 return store.requests().ResolveAsDone(scope, key, fence, response,
                                                       std::move(done)...);
               }),

    Deferrable("guard.complete",
               [](RequestGuard& guard, std::optional<string_view> response, auto... done) {
                 return guard.Complete(response, std::move(done)...);
               }),
    Deferrable("guard.release",
               [](RequestGuard& guard, auto... done) { return guard.Release(std::move(done)...); }),
    Deferrable("guard.abandon",
               [](RequestGuard& guard, auto... done) { return guard.Abandon(std::move(done)...); }),
    Deferrable("guard.renew", [](RequestGuard& guard, milliseconds lease,
                                 auto... done) { return guard.Renew(lease, std::move(done)...); }),

    Deferrable(
        "locks.acquire",
        [](Store& store, string_view name, milliseconds lease, milliseconds wait, auto... done) {
          return store.locks().Acquire(name, lease, wait, std::move(done)...);
        }),
    Deferrable("lease.renew", [](Lease& held, milliseconds lease,
                                 auto... done) { return held.Renew(lease, std::move(done)...); }),
    Deferrable("lease.release",
               [](Lease& held, auto... done) { return held.Release(std::move(done)...); }),
};

}  // namespace
}  // namespace once::jni
