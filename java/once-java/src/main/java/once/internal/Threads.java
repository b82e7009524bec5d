package once.internal;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The binding's own threads. Each is a daemon, and none outlasts its work for long. */
final class Threads {
  /**
   * Runs the application's code: what depends on a future, and listeners. It adds a thread for each
   * that waits in {@code join} or {@code get}.
   */
  static final Executor CALLBACKS =
      new ForkJoinPool(
          Math.max(4, Runtime.getRuntime().availableProcessors()),
          pool -> {
            var thread = ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool);
            thread.setName("once-callback");
            return thread;
          },
          null,
          /* asyncMode= */ true,
          0,
          Short.MAX_VALUE,
          1,
          null,
          1,
          TimeUnit.SECONDS);

  private static final MethodHandle IS_VIRTUAL = findIsVirtual();

  private Threads() {}

  static boolean isVirtual() {
    try {
      return (boolean) IS_VIRTUAL.invokeExact(Thread.currentThread());
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  /** Makes a thread that inherits nothing of its maker, which might hold on to a class loader. */
  static Thread daemon(String name, Runnable task) {
    var thread = new Thread(null, task, name, 0, /* inheritThreadLocals= */ false);
    thread.setDaemon(true);
    thread.setContextClassLoader(null);
    return thread;
  }

  /** Parks while a new thread makes a rare call that blocks in native code. */
  static <T> T onPlatformThread(Supplier<T> call) {
    try {
      return CompletableFuture.supplyAsync(call, task -> daemon("once-call", task).start()).join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof RuntimeException cause) {
        throw cause;
      }
      throw e;
    }
  }

  private static MethodHandle findIsVirtual() {
    try {
      return MethodHandles.publicLookup()
          .findVirtual(Thread.class, "isVirtual", MethodType.methodType(boolean.class));
    } catch (ReflectiveOperationException beforeJava21) {
      return MethodHandles.dropArguments(
          MethodHandles.constant(boolean.class, false), 0, Thread.class);
    }
  }
}
