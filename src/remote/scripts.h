// All the Lua that the store sends. None of it knows what a record, a request or a lock is.

#ifndef ONCE_REMOTE_SCRIPTS_H_
#define ONCE_REMOTE_SCRIPTS_H_

#include "remote/command.h"

namespace once::remote {

// Deletes a key if it has a value. Keys: a token or an entry. Arguments: its owner or value.
// Answers 1 or 0.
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
//   3     put, expire, erase, or return: erase the entry, and put the token
//   4, 5  the new value, and the new deadline or -1
//   6     the fencing number to take, or 0
//   7     the owner whose token to spend, or nothing
//   8     1 to write even if the server is full
//   9     only if nothing was read: the time that was guessed, in µs
//   10    only with 9: how a final value starts
// Answers 1, or if anything differs from what was read or guessed, what a new read would. A final
// value comes alone, in an array of one.
const Script& SwapScript();

// Keys: any one. Leaves it as it is, but in a way that is sent to the replicas, so that a WAIT
// afterwards covers every earlier write. Answers 1.
const Script& TouchScript();

}  // namespace once::remote

#endif  // ONCE_REMOTE_SCRIPTS_H_
