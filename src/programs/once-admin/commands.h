// The commands. Each gets as many operands as its row in main.cc allows, and may throw `Failure`.

#ifndef ONCE_PROGRAMS_ONCE_ADMIN_COMMANDS_H_
#define ONCE_PROGRAMS_ONCE_ADMIN_COMMANDS_H_

#include "programs/once-admin/arguments.h"
#include "programs/once-admin/failure.h"
#include "programs/once-admin/report.h"

namespace once::admin {

// In usage.cc.
Verdict ShowStatus(const Arguments& arguments, Report& report);
Verdict ShowTop(const Arguments& arguments, Report& report);

// In requests.cc.
Verdict ListUnknown(const Arguments& arguments, Report& report);
Verdict Inspect(const Arguments& arguments, Report& report);
Verdict Resolve(const Arguments& arguments, Report& report);

// In changes.cc.
Verdict Purge(const Arguments& arguments, Report& report);
Verdict Adopt(const Arguments& arguments, Report& report);

// In files.cc.
Verdict Check(const Arguments& arguments, Report& report);
Verdict Salvage(const Arguments& arguments, Report& report);
Verdict BackUp(const Arguments& arguments, Report& report);
Verdict Restore(const Arguments& arguments, Report& report);

}  // namespace once::admin

#endif  // ONCE_PROGRAMS_ONCE_ADMIN_COMMANDS_H_
