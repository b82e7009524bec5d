// Keys and records.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jni/operation.h"
#include "jni/wire.h"
#include "once/keys.h"
#include "once/records.h"
#include "once/store.h"

namespace once::jni {

using std::string_view;

static void Read(Arguments& in, StateMachine::Move& move) { in(move.from, move.to); }

static void Write(Reply& out, Record record) {
  out(std::move(record.value), record.state, record.version);
}

namespace {

using Moves = std::vector<StateMachine::Move>;

const Operation kOperations[] = {
    Deferrable("keys.claim",
               [](Store& store, string_view key, Ttl ttl, auto... done) {
                 return store.keys().Claim(key, ttl, std::move(done)...);
               }),
    Deferrable("keys.claimWithValue",
               [](Store& store, string_view key, string_view value, Ttl ttl, auto... done) {
                 return store.keys().Claim(key, value, ttl, std::move(done)...);
               }),
    Deferrable("keys.get", [](Store& store, string_view key,
                              auto... done) { return store.keys().Get(key, std::move(done)...); }),
    Deferrable("keys.put",
               [](Store& store, string_view key, string_view value, Ttl ttl, auto... done) {
                 return store.keys().Put(key, value, ttl, std::move(done)...);
               }),
    Deferrable("keys.erase",
               [](Store& store, string_view key, auto... done) {
                 return store.keys().Erase(key, std::move(done)...);
               }),
    Deferrable("keys.getAndDelete",
               [](Store& store, string_view key, auto... done) {
                 return store.keys().GetAndDelete(key, std::move(done)...);
               }),
    Deferrable("keys.compareAndDelete",
               [](Store& store, string_view key, string_view expected, auto... done) {
                 return store.keys().CompareAndDelete(key, expected, std::move(done)...);
               }),
    Deferrable(
        "keys.compareAndSwap",
        [](Store& store, string_view key, string_view expected, string_view desired, auto... done) {
          return store.keys().CompareAndSwap(key, expected, desired, std::move(done)...);
        }),
    Deferrable("keys.expire",
               [](Store& store, string_view key, Ttl ttl, auto... done) {
                 return store.keys().Expire(key, ttl, std::move(done)...);
               }),

    Deferrable("records.create",
               [](Store& store, string_view key, string_view value, Ttl ttl, auto... done) {
                 return store.records().Create(key, value, ttl, std::move(done)...);
               }),
    Deferrable("records.createInState",
               [](Store& store, string_view key, std::string initial, Moves moves,
                  string_view value, Ttl ttl, auto... done) {
                 const StateMachine machine(std::move(initial), std::move(moves));
                 return store.records().Create(key, machine, value, ttl, std::move(done)...);
               }),
    Deferrable("records.get",
               [](Store& store, string_view key, auto... done) {
                 return store.records().Get(key, std::move(done)...);
               }),
    Deferrable(
        "records.update",
        [](Store& store, string_view key, Version expected, string_view value, auto... done) {
          return store.records().Update(key, expected, value, std::move(done)...);
        }),
    Deferrable("records.move",
               [](Store& store, string_view key, std::string initial, Moves moves, string_view to,
                  auto... done) {
                 const StateMachine machine(std::move(initial), std::move(moves));
                 return store.records().Move(key, machine, to, std::move(done)...);
               }),
    Deferrable("records.erase",
               [](Store& store, string_view key, Version expected, auto... done) {
                 return store.records().Erase(key, expected, std::move(done)...);
               }),
};

}  // namespace
}  // namespace once::jni
