package once.internal;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** The binding's own threads. Each is a daemon, and none outlasts its work for long. */
final class Threads {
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
    return join(CompletableFuture.supplyAsync(call, Threads::start));
  }

  static void start(Runnable call) {
    daemon("once-call", call).start();
  }

  /** Waits for a call's result, and throws what the call threw. */
  static <T> T join(CompletableFuture<T> result) {
    try {
      return result.join();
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
