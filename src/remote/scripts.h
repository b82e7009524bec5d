// All the Lua that the store sends. None of it knows what a record, a request or a lock is.

#ifndef ONCE_REMOTE_SCRIPTS_H_
#define ONCE_REMOTE_SCRIPTS_H_

#include "remote/command.h"

namespace once::remote {

// Keys: a token. Arguments: the owner. Answers 1 or 0.
const Script& ConsumeScript();

// Keys: tokens. Arguments: an owner for each, or one for all. Answers a string with a 1 or a 0 for
// each token, or the number 0 if none won.
const Script& ConsumeManyScript();

// Keys: an entry, then perhaps its fence counter, then perhaps a token. Answers an array: seconds
// and microseconds; the entry's value and PEXPIRETIME; the counter; the token's owner and
// PEXPIRETIME.
const Script& ReadScript();

// Keys: as above. Arguments:
//   1, 2  the value and the PEXPIRETIME that were read
//   3     put, expire or erase
//   4, 5  the new value, and the new deadline or -1
//   6     the fencing number to take, or 0
//   7     the owner whose token to spend, or nothing
//   8     1 to write even if the server is full
// Answers 1, or if anything has changed since the read, what a new read would.
const Script& SwapScript();

}  // namespace once::remote

#endif  // ONCE_REMOTE_SCRIPTS_H_
