package once.internal;

import java.lang.invoke.MethodHandles;
import java.util.List;
import java.util.Objects;
import once.Options;
import once.Store;
import org.jspecify.annotations.Nullable;

/** Gives the binding's other packages what the package {@code once} keeps from applications. */
public abstract class Access {
  private static volatile @Nullable Access instance;

  protected Access() {}

  public static void install(Access access) {
    instance = access;
  }

  public static Access get() {
    try {
      MethodHandles.lookup().ensureInitialized(Store.class);
    } catch (IllegalAccessException e) {
      throw new AssertionError(e);
    }
    return Objects.requireNonNull(instance);
  }

  public abstract Handle handleOf(Store store);

  public abstract Store storeOf(Handle handle);

  /** Adds {@code options} to {@code call}, and returns the listeners that they need. */
  public abstract List<Listener> write(Call<?> call, Options options);
}
