/** The plumbing between Java and the native library. It is not for use by applications. */
@NullMarked
package once.internal;

import org.jspecify.annotations.NullMarked;
