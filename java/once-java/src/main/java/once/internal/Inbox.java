package once.internal;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * Takes messages from the queue of src/jni/inbox.h to their recipients, on a thread that runs only
 * while there is a recipient. That thread never runs the application's code.
 */
final class Inbox {
  private static final int IDLE_MILLIS = 500;

  private static final Map<Long, Consumer<byte[]>> recipients = new ConcurrentHashMap<>();
  private static final AtomicLong lastNumber = new AtomicLong();
  private static final AtomicBoolean running = new AtomicBoolean();

  static {
    // The first use of a class allocates, so it must not be left until the heap is full.
    LockSupport.parkNanos(0);
  }

  private Inbox() {}

  static long newNumber() {
    return lastNumber.incrementAndGet();
  }

  /** Gives {@code recipient}, which must not block, each message for {@code number}. */
  static void open(long number, Consumer<byte[]> recipient) {
    Library.load();
    recipients.put(number, recipient);
    if (!running.get() && running.compareAndSet(false, true)) {
      try {
        Threads.daemon("once-inbox", Inbox::serve).start();
      } catch (OutOfMemoryError e) {
        running.set(false);
        close(number);
        throw e;
      }
    }
  }

  static void close(long number) {
    recipients.remove(number);
  }

  private static void serve() {
    do {
      while (deliverOne() || !recipients.isEmpty()) {}
      running.set(false);
      // A recipient that came just now may have seen this thread as running.
    } while (!recipients.isEmpty() && running.compareAndSet(false, true));
  }

  private static boolean deliverOne() {
    try {
      byte[] message = Native.receive(IDLE_MILLIS);
      if (message == null) {
        return false;
      }
      Consumer<byte[]> recipient =
          recipients.get(Bytes.getLong(message, message.length - Long.BYTES));
      if (recipient != null) {
        recipient.accept(message);
      }
    } catch (OutOfMemoryError e) {
      // Every parked caller depends on this thread, so it goes on.
      LockSupport.parkNanos(10_000_000);
    }
    return true;
  }
}
