package once.internal;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Owns a native object, and destroys it when closed or collected, but never during a call on it.
 */
public final class Handle {
  // Unlike a thread of our own making, the default one does not hold on to this class loader.
  private static final Cleaner CLEANER = Cleaner.create();

  final Cell cell;
  final Pace pace;

  /** The platform thread that made a test's store. Its waits move the clock, and take no time. */
  final @Nullable Thread clockMover;

  // While a guard is in use, its store must not be collected.
  private final @Nullable Handle parent;
  private final Cleaner.Cleanable cleanable;

  private Handle(Cell cell, Pace pace, @Nullable Handle parent) {
    this.cell = cell;
    this.pace = pace;
    this.parent = parent;
    if (parent != null) {
      clockMover = parent.clockMover;
    } else {
      clockMover = pace == Pace.SIMULATED && !Threads.isVirtual() ? Thread.currentThread() : null;
    }
    this.cleanable = CLEANER.register(this, cell);
  }

  /**
   * Reads the address of an object that many threads call at once. If the reply is to a call on
   * another handle, this one closes with that one.
   *
   * @param name what an error calls it, as in "the store has closed"
   */
  public static Handle shared(Reply reply, String name, Pace pace) {
    Handle parent = reply.target;
    var cell = new Cell.Shared(reply.number(), name);
    var handle = new Handle(cell, pace, parent);
    if (parent != null) {
      ((Cell.Shared) parent.cell).adopt(cell);
    }
    return handle;
  }

  /**
   * Reads the address of an object that takes one call at a time, and that is safe to call and to
   * destroy after its store has closed.
   */
  public static Handle exclusive(Reply reply, String name) {
    Handle parent = Objects.requireNonNull(reply.target);
    return new Handle(new Cell.Exclusive(reply.number(), name), parent.pace, parent);
  }

  /** Runs {@code action} as one call, so that closing also waits for a child that it makes. */
  public <T> T whileOpen(Supplier<T> action) {
    cell.enter();
    try {
      return action.get();
    } finally {
      cell.leave();
    }
  }

  public Pace pace() {
    return pace;
  }

  /** Waits for the native calls under way, and destroys the object. Later calls fail. */
  public void close() {
    // Unlike cleaning, running the cell waits for another thread that is closing it.
    if (cell instanceof Cell.Shared) {
      if (pace == Pace.BLOCKING && Threads.isVirtual()) {
        Threads.onPlatformThread(
            () -> {
              cell.run();
              return true;
            });
      } else {
        cell.run();
      }
    }
    cleanable.clean();
    Reference.reachabilityFence(parent);
  }
}
