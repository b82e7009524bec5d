/** Spring Security's one-time tokens, kept as tickets. */
@NullMarked
package once.spring.security;

import org.jspecify.annotations.NullMarked;
