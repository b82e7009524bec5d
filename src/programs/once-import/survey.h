// Finds out, without writing, what the old server holds and does that once-server cannot.

#ifndef ONCE_PROGRAMS_IMPORT_SURVEY_H_
#define ONCE_PROGRAMS_IMPORT_SURVEY_H_

#include <cstdint>

#include "programs/once-import/source.h"

namespace once::importer {

struct Survey {
  int64_t keys = 0;
  // Of other types, or in other databases.
  int64_t unsupported_keys = 0;
  int64_t hashes_with_field_ttls = 0;
};

// Prints its findings too. Fails if the keys of one of the servers cannot all be read.
Survey TakeSurvey(Source& from, Server& to);

}  // namespace once::importer

#endif  // ONCE_PROGRAMS_IMPORT_SURVEY_H_
