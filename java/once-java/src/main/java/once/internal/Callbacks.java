package once.internal;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Runs the application's code: what depends on a future, and listeners. No task waits for another,
 * however long that one blocks.
 *
 * <p>One sync can complete thousands of futures, and a cached pool alone would wake a thread for
 * each. Here a thread takes task after task, and only one more thread is on its way at a time.
 */
final class Callbacks {
  private static final Executor THREADS =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          1,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          task -> Threads.daemon("once-callback", task));

  private static final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private static final AtomicBoolean helpIsComing = new AtomicBoolean();

  private Callbacks() {}

  /** Runs {@code task}, which must not throw. */
  static void execute(Runnable task) {
    tasks.add(task);
    callForHelp();
  }

  private static void callForHelp() {
    if (!tasks.isEmpty() && !helpIsComing.get() && helpIsComing.compareAndSet(false, true)) {
      try {
        THREADS.execute(Callbacks::work);
      } catch (OutOfMemoryError noThread) {
        // The tasks stay for the threads that there are, or for the next call.
        helpIsComing.set(false);
      }
    }
  }

  private static void work() {
    helpIsComing.set(false);
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      callForHelp();
      task.run();
      Thread.interrupted();
    }
  }
}
