/** For the tests of an application that uses a store. */
@NullMarked
package once.testing;

import org.jspecify.annotations.NullMarked;
