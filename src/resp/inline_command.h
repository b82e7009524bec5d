// Commands typed as a line of text.

#ifndef ONCE_RESP_INLINE_COMMAND_H_
#define ONCE_RESP_INLINE_COMMAND_H_

#include <string_view>

#include "resp/parser.h"

namespace once::resp {

// Appends the words of `line`, with redis-cli's quotes and escapes. Returns false if a quote is
// not closed, or is closed in the middle of a word.
bool SplitInline(std::string_view line, Words& words);

// Whether `line` is an HTTP request line or the Host header, which comes before any body.
bool LooksLikeHttp(std::string_view line);

}  // namespace once::resp

#endif  // ONCE_RESP_INLINE_COMMAND_H_
