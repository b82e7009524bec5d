/** What {@code @Idempotent} and {@code @RunOnce} have in common. Not for applications. */
@NullMarked
package once.spring.support;

import org.jspecify.annotations.NullMarked;
