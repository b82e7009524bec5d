// What once-server needs of its process: a log, signals, open files, memory, word to systemd.

#ifndef ONCE_PROGRAMS_SERVER_PROCESS_H_
#define ONCE_PROGRAMS_SERVER_PROCESS_H_

#include <string_view>

namespace once::server {

// Writes a line to standard output, after the time in UTC. Thread-safe.
void Log(std::string_view line);

// From now on SIGTERM and SIGINT exit with status 0 at once, which is safe while nothing has been
// accepted. SIGHUP, SIGPIPE and SIGXFSZ are ignored.
void HandleSignals();
// From now on those two signals do what RequestStop does.
void DeferStopSignals();
void RequestStop();
void WaitForStopRequest();

// Raises the soft limit to the hard one.
void RaiseOpenFileLimit();

// Has the allocator keep some freed memory, so that the buffers of one large value serve the next
// without a fault on every page.
void KeepFreedBuffers();
// Returns other freed memory to the system. The allocator never does that by itself for a freed
// buffer that lies below one in use.
void ReleaseFreedBuffers();

// Gives later threads the stack that a script needs, and no more, whatever `ulimit -s` says. Their
// stacks count in full towards `ulimit -d`.
void SizeThreadStacks();

// Sends a state such as "READY=1" to the service manager, if there is one. See sd_notify(3).
void NotifyServiceManager(std::string_view state);

}  // namespace once::server

#endif  // ONCE_PROGRAMS_SERVER_PROCESS_H_
