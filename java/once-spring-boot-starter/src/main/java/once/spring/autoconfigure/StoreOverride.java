package once.spring.autoconfigure;

import java.util.Optional;
import once.Options;
import once.Store;

/**
 * How the test support puts its own store in place of the one that the properties name. An
 * application that wants another store defines a {@link Store} bean instead.
 */
public interface StoreOverride {
  /** Returns the store to use, or nothing to follow the properties. */
  Optional<Store> open(Options options);
}
