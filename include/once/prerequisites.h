// Stops a build that cannot work, with one message. The other headers include this one.
//
// A missing include is the only error that ends a compilation. After an `#error`, the compiler
// would go on to bury the cause under its consequences.

#ifndef ONCE_PREREQUISITES_H_
#define ONCE_PREREQUISITES_H_

#if __cplusplus < 202002L
#include "once needs C++20. Compile with -std=c++20 or later"
#endif

#endif  // ONCE_PREREQUISITES_H_
