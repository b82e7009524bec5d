/** The health of the store, its metrics, and an endpoint for its unknown requests. */
@NullMarked
package once.spring.actuator;

import org.jspecify.annotations.NullMarked;
