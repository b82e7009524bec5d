package once.internal;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import once.OnceException;
import org.jspecify.annotations.Nullable;

/** The part of a {@link Handle} that outlives it. Running it destroys the native object, once. */
abstract sealed class Cell implements Runnable {
  final long address;
  final ReentrantLock lock = new ReentrantLock();
  private final String name;

  private Cell(long address, String name) {
    this.address = address;
    this.name = name;
  }

  /** Keeps the object alive until this thread calls {@link #leave}, or throws if it is closed. */
  abstract void enter();

  abstract void leave();

  final OnceException closedError() {
    return new OnceException(OnceException.Code.FAILED_PRECONDITION, "the " + name + " has closed");
  }

  /** Lets one call in at a time. */
  static final class Exclusive extends Cell {
    private boolean closed;

    Exclusive(long address, String name) {
      super(address, name);
    }

    @Override
    void enter() {
      lock.lock();
      if (closed) {
        lock.unlock();
        throw closedError();
      }
    }

    @Override
    void leave() {
      lock.unlock();
    }

    @Override
    public void run() {
      lock.lock();
      try {
        if (!closed) {
          closed = true;
          Native.destroy(address);
        }
      } finally {
        lock.unlock();
      }
    }
  }

  /** Counts the calls under way, in many counters so that threads do not share a cache line. */
  static final class Shared extends Cell {
    private static final int COUNTERS = 64;
    private static final int SPACING = 16;

    private final AtomicIntegerArray calls = new AtomicIntegerArray((COUNTERS + 1) * SPACING);
    private final Set<Shared> children = ConcurrentHashMap.newKeySet();
    private volatile @Nullable Shared parent;
    private volatile boolean closed;

    Shared(long address, String name) {
      super(address, name);
    }

    /** Makes {@code child} close before this does. */
    void adopt(Shared child) {
      child.parent = this;
      children.add(child);
      if (closed) {
        child.run();
      }
    }

    @Override
    void enter() {
      calls.getAndIncrement(counter());
      if (closed) {
        leave();
        throw closedError();
      }
    }

    @Override
    void leave() {
      calls.getAndDecrement(counter());
    }

    @SuppressWarnings("deprecation") // Java 17 has no threadId.
    private static int counter() {
      return (((int) Thread.currentThread().getId() & (COUNTERS - 1)) + 1) * SPACING;
    }

    @Override
    public void run() {
      lock.lock();
      try {
        if (closed) {
          return;
        }
        closed = true;
        children.forEach(Shared::run);
        for (int i = 0; i < calls.length(); i += SPACING) {
          while (calls.get(i) != 0) {
            LockSupport.parkNanos(100_000);
          }
        }
        Native.destroy(address);
        Shared owner = parent;
        if (owner != null) {
          owner.children.remove(this);
        }
      } finally {
        lock.unlock();
      }
    }
  }
}
