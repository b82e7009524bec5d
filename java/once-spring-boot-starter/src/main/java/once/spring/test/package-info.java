/** Gives each Spring test context a store of its own. Tests need nothing from here. */
@NullMarked
package once.spring.test;

import org.jspecify.annotations.NullMarked;
