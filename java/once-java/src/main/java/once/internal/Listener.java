package once.internal;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs the application's code for each call of a C++ {@code std::function}, in order, one at a
 * time, and never on a thread of the store. Pass it to one call, with {@link Call#listener}.
 */
public final class Listener {
  private static final Operation<@Nullable Void> MARK =
      Operation.named("inbox.mark", Reply::nothing);

  final long number = Inbox.newNumber();
  private final Consumer<Reply> action;
  private volatile CompletableFuture<Void> last = CompletableFuture.completedFuture(null);
  private volatile Executor executor = Callbacks::execute;
  private volatile @Nullable Thread runner;

  public Listener(Consumer<Reply> action) {
    this.action = action;
  }

  /**
   * Makes the call that is given {@code listeners}, and handles its events on this thread. Another
   * thread might wait for ever for a monitor that this one holds, or a class that it initializes.
   */
  public static <T> T during(List<Listener> listeners, Pace pace, Supplier<T> call) {
    if (listeners.isEmpty()) {
      return call.get();
    }
    var tasks = new ConcurrentLinkedQueue<Runnable>();
    var ready = new Semaphore(0);
    Executor here =
        task -> {
          tasks.add(task);
          ready.release();
        };
    listeners.forEach(listener -> listener.executor = here);
    var result =
        CompletableFuture.supplyAsync(call, pace == Pace.BLOCKING ? Threads::start : Runnable::run);
    var handled = result.handle((value, error) -> true).thenCompose(ended -> handOver(listeners));
    handled.whenComplete((value, error) -> ready.release());
    for (ready.acquireUninterruptibly(); !tasks.isEmpty(); ready.acquireUninterruptibly()) {
      tasks.remove().run();
    }
    Threads.join(handled);
    return Threads.join(result);
  }

  /** Waits until the events so far have been handled, unless this thread is handling one. */
  public void flush() {
    if (runner != Thread.currentThread()) {
      afterArrivals(() -> last).join();
    }
  }

  /** Leaves later events to the pool. The future completes when the earlier ones are handled. */
  private static CompletableFuture<Void> handOver(List<Listener> listeners) {
    return afterArrivals(
        () -> {
          listeners.forEach(listener -> listener.executor = Callbacks::execute);
          return CompletableFuture.allOf(
              listeners.stream()
                  .map(listener -> listener.last)
                  .toArray(CompletableFuture<?>[]::new));
        });
  }

  /** Calls {@code next} on the inbox's thread, once that has passed on the events so far. */
  private static CompletableFuture<Void> afterArrivals(Supplier<CompletableFuture<Void>> next) {
    var arrived = new CompletableFuture<byte[]>();
    CompletableFuture<Void> done = arrived.thenCompose(message -> next.get());
    long mark = Inbox.newNumber();
    Inbox.open(
        mark,
        message -> {
          Inbox.close(mark);
          arrived.complete(message);
        });
    MARK.call(Pace.INSTANT).number(mark).get();
    return done;
  }

  void accept(byte[] message) {
    if (Reply.isError(message)) {
      Inbox.close(number);
    } else {
      last = last.thenRunAsync(() -> handle(message), executor);
    }
  }

  private void handle(byte[] message) {
    Thread thread = Thread.currentThread();
    runner = thread;
    try {
      action.accept(new Reply(message, null));
    } catch (Throwable e) {
      thread.getUncaughtExceptionHandler().uncaughtException(thread, e);
    } finally {
      runner = null;
    }
  }
}
