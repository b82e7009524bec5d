package example.routes;

import static java.util.stream.Collectors.joining;

import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import once.Request;
import once.RequestGuard;
import once.RequestInfo;
import once.Requests;
import once.Store;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Careless uses of the library, none of which may crash the JVM. */
@RestController
@RequestMapping("/test")
class Hazards {
  private static final Duration HOUR = Duration.ofHours(1);

  private final Requests requests;

  Hazards(Requests requests) {
    this.requests = requests;
  }

  @PostMapping("/thread")
  String thread() {
    return Thread.currentThread().toString();
  }

  /** Returns what each of three calls throws. */
  @PostMapping("/closed-store")
  String closedStore(@RequestParam String dir) {
    Store store = Store.share(Path.of(dir));
    RequestGuard guard = store.requests().begin(Request.of("ann", "key", "")).guard();
    store.close();
    return Stream.<Runnable>of(
            () -> store.tokens().issue("ann", HOUR), store::stats, guard::release)
        .map(Hazards::thrownBy)
        .collect(joining(" "));
  }

  private static String thrownBy(Runnable call) {
    try {
      call.run();
      return "nothing";
    } catch (RuntimeException e) {
      return e.getClass().getSimpleName();
    }
  }

  /** Returns the state that a request reaches, long before its lease ends. */
  @PostMapping("/collected-guard")
  String collectedGuard(@RequestHeader Probe probe) throws InterruptedException {
    requests.begin(Request.of("ann", probe.name(), "").withLease(HOUR)).guard();
    collectUntil(() -> stateOf(probe) != RequestInfo.State.RUNNING);
    return stateOf(probe).name();
  }

  private RequestInfo.State stateOf(Probe probe) {
    return requests.inspect("ann", probe.name()).orElseThrow().state();
  }

  /** Deploys and drops the library, as a servlet container does. Returns whether it went. */
  @PostMapping("/class-loader")
  boolean classLoader(@RequestParam String library, @RequestParam String dir) throws Exception {
    WeakReference<ClassLoader> loader = leaveStoreOpen(Path.of(library), Path.of(dir));
    collectUntil(() -> loader.refersTo(null));
    return loader.refersTo(null);
  }

  private static WeakReference<ClassLoader> leaveStoreOpen(Path library, Path dir)
      throws Exception {
    URL[] path = {library.toUri().toURL()};
    try (var loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
      Object store = loader.loadClass("once.Store").getMethod("open", Path.class).invoke(null, dir);
      Object tokens = store.getClass().getMethod("tokens").invoke(store);
      var issue = tokens.getClass().getMethod("issueAsync", String.class, Duration.class);
      ((CompletableFuture<?>) issue.invoke(tokens, "ann", HOUR)).join();
      return new WeakReference<>(loader);
    }
  }

  /** Gives up after 200 collections. */
  private static void collectUntil(BooleanSupplier condition) throws InterruptedException {
    for (int i = 0; i < 200 && !condition.getAsBoolean(); i++) {
      System.gc();
      Thread.sleep(100);
    }
  }
}
