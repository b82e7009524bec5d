// Copies the keys, and reads both servers again to compare them.

#ifndef ONCE_PROGRAMS_IMPORT_TRANSFER_H_
#define ONCE_PROGRAMS_IMPORT_TRANSFER_H_

#include <cstdint>
#include <functional>

#include "programs/once-import/report.h"
#include "programs/once-import/source.h"

namespace once::importer {

class Transfer {
 public:
  Transfer(Source& from, Server& to, int64_t expected_keys)
      : from_(from), to_(to), expected_keys_(expected_keys) {}

  // Returns how many keys it wrote.
  int64_t Copy();

  // Each returns how many keys differ, among those that FROM has and those that TO has. A key
  // that only TO has is a token that was spent after it was copied.
  int64_t VerifyKeysOfFrom();
  int64_t VerifyKeysOfTo();

 private:
  using Count = std::function<int64_t(Server& scanned, Keys)>;

  // Each sums what `count` gives for each batch of keys.
  int64_t WalkFrom(const char* step, const Count& count);
  int64_t Walk(Progress& progress, Server& scanned, const Count& count);
  // Returns how many of the keys differ.
  int64_t Compare(Server& from, Keys keys);

  Source& from_;
  Server& to_;
  const int64_t expected_keys_;
  // TTLs travel as time left, so that the two clocks need not agree. A copied TTL thus grows by
  // the time that copying took, and this is the longest such time.
  int64_t longest_journey_ms_ = 0;
};

}  // namespace once::importer

#endif  // ONCE_PROGRAMS_IMPORT_TRANSFER_H_
