/** Opens the store that the {@code once.*} properties name, and makes beans of its parts. */
@NullMarked
package once.spring.autoconfigure;

import org.jspecify.annotations.NullMarked;
