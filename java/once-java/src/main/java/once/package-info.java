/**
 * Makes an operation happen once. Start with {@link once.Store}.
 *
 * <p>A call that callers compete for returns an {@link once.Outcome}, which is a win or a refusal.
 * An error is neither: it is thrown, as a {@link once.OnceException}.
 *
 * <p>A blocking call is not interruptible, and never pins the carrier of a virtual thread while it
 * waits. Each has a second form, whose name ends in {@code Async}. That form copies its arguments,
 * and blocks only if the disk has fallen far behind. Its future is either complete already, or
 * completes on a pool that no store depends on. Cancelling the future does not undo the call,
 * except that a lock or a request which nobody received is released.
 *
 * <p>Text is stored as UTF-8, and durations in whole milliseconds, rounded up.
 */
@NullMarked
package once;

import org.jspecify.annotations.NullMarked;
