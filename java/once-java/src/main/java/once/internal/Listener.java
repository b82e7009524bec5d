package once.internal;

import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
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
  private volatile CompletableFuture<?> last = CompletableFuture.completedFuture(null);
  private volatile @Nullable Thread runner;

  public Listener(Consumer<Reply> action) {
    this.action = action;
  }

  /** Waits until the events so far have been handled, unless this thread is handling one. */
  public void flush() {
    if (runner == Thread.currentThread()) {
      return;
    }
    var arrived = new CompletableFuture<byte[]>();
    long mark = Inbox.newNumber();
    Inbox.open(mark, arrived::complete);
    try {
      MARK.call(Pace.INSTANT).number(mark).get();
      arrived.join();
    } finally {
      Inbox.close(mark);
    }
    last.join();
  }

  void accept(byte[] message) {
    if (Reply.isError(message)) {
      Inbox.close(number);
    } else {
      last = last.thenRunAsync(() -> handle(message), Callbacks::execute);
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
