/** What makes {@link once.spring.RunOnce} work. Applications need nothing from here. */
@NullMarked
package once.spring.runonce;

import org.jspecify.annotations.NullMarked;
