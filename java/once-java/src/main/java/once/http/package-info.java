/**
 * Idempotency for the handlers of any HTTP server; start with {@link once.http.Idempotency}. The
 * rules are those of the C++ library, so a response stored from one language replays in the other.
 */
@NullMarked
package once.http;

import org.jspecify.annotations.NullMarked;
