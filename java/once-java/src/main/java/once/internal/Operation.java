package once.internal;

import java.util.function.Consumer;
import java.util.function.Function;
import once.OnceException;
import org.jspecify.annotations.Nullable;

/**
 * A function of src/jni, and how to read its result.
 *
 * <pre>{@code
 * static final Operation<Outcome> ERASE = Operation.named("keys.erase", Outcome::read);
 * ...
 * return ERASE.on(store).text(key).get();
 * }</pre>
 */
public final class Operation<T extends @Nullable Object> {
  final Function<Reply, T> reader;
  final Consumer<T> ifUnclaimed;
  private final String name;

  // These are looked up on first use, so that a library which does not load breaks no class's
  // initializer.
  private volatile long address;
  private boolean deferrable;

  private Operation(String name, Function<Reply, T> reader, Consumer<T> ifUnclaimed) {
    this.name = name;
    this.reader = reader;
    this.ifUnclaimed = ifUnclaimed;
  }

  public static <T extends @Nullable Object> Operation<T> named(
      String name, Function<Reply, T> reader) {
    return new Operation<>(name, reader, result -> {});
  }

  /** Says how to give back a result whose future was cancelled or timed out before it came. */
  public Operation<T> ifUnclaimed(Consumer<T> giveBack) {
    return new Operation<>(name, reader, giveBack);
  }

  /** Begins a call whose first argument is the object of {@code target}. */
  public Call<T> on(Handle target) {
    return new Call<>(this, target.pace).handle(target);
  }

  /** Begins a call that has no target. */
  public Call<T> call(Pace pace) {
    return new Call<>(this, pace);
  }

  long address() {
    long known = address;
    return known != 0 ? known : lookUp();
  }

  boolean deferrable() {
    address();
    return deferrable;
  }

  private long lookUp() {
    Library.load();
    long found = Native.find(name);
    if (found == 0) {
      throw new OnceException(
          OnceException.Code.UNIMPLEMENTED,
          "the native library is of another release, and has no " + name);
    }
    deferrable = Native.isDeferrable(found);
    address = found;
    return found;
  }
}
