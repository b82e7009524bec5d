package once;

import static once.Fixtures.MINUTE;
import static once.Fixtures.collectUntil;
import static once.Fixtures.runJvm;
import static once.OnceException.Code.FAILED_PRECONDITION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.ref.WeakReference;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import once.testing.TestStore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Closing, collection, class loaders and exit. */
class LifetimeTest {
  private static final Request REQUEST = Request.of("ann", "k", "").withLease(Duration.ofHours(1));

  @TempDir Path dir;

  @Test
  void closeRacesWithCalls() throws Exception {
    ExecutorService threads = Executors.newCachedThreadPool();
    for (int round = 0; round < 40; round++) {
      Store store = round % 4 == 0 ? Store.open(dir) : Store.inMemory();
      var started = new CountDownLatch(4);
      var ends = new ArrayList<Future<OnceException>>();
      for (int i = 0; i < 4; i++) {
        String name = round + ":" + i;
        ends.add(
            threads.submit(
                () ->
                    assertThrows(
                        OnceException.class,
                        () -> {
                          while (true) {
                            store.tokens().consume(store.tokens().issue(name, MINUTE).text(), name);
                            try (Acquisition lock = store.locks().acquire(name, MINUTE)) {
                              lock.value().renewAsync(MINUTE);
                            }
                            started.countDown();
                          }
                        })));
      }
      started.await();
      threads.execute(store::close);
      store.close();
      for (Future<OnceException> end : ends) {
        assertThat(end.get().code()).isEqualTo(FAILED_PRECONDITION);
      }
    }
    threads.shutdown();
  }

  @Test
  void aCollectedGuardIsUnknownAndACollectedLeaseIsFree() throws InterruptedException {
    try (Store store = Store.inMemory()) {
      assertTrue(store.requests().begin(REQUEST).won());
      assertTrue(store.locks().acquire("l", Duration.ofHours(1)).won());
      collectUntil(() -> store.requests().begin(REQUEST).answer().kind() == Answer.Kind.UNKNOWN);
      collectUntil(() -> store.locks().acquire("l", MINUTE).won());
    }
  }

  @Test
  void aStoreIsCollectedOnlyAfterItsGuards() throws InterruptedException {
    RequestGuard guard = Store.open(dir).requests().begin(REQUEST).guard();
    System.gc();
    Thread.sleep(50);
    assertTrue(guard.complete(null).won());
    guard = null;
    collectUntil(this::folderIsFree);
  }

  /** An application in a class loader of its own. */
  public static final class Application implements Function<String, Boolean> {
    private static Store store;

    public Application(Path dir) {
      store = Store.share(dir);
    }

    @Override
    public Boolean apply(String key) {
      if (key.equals("stop")) {
        store.close();
        return true;
      }
      return store.keys().claimAsync(key, MINUTE).join().won()
          && store.locks().acquire(key, MINUTE).won();
    }
  }

  @Test
  void twoClassLoadersShareAFolderAndAreUnloaded() throws Exception {
    Function<String, Boolean> first = load();
    Function<String, Boolean> second = load();
    assertThat(List.of(first.apply("a"), second.apply("a"), second.apply("b"), first.apply("b")))
        .containsExactly(true, false, true, false);

    var loader = new WeakReference<>(first.getClass().getClassLoader());
    first.apply("stop");
    first = null;
    collectUntil(() -> loader.get() == null);
    assertThat(List.of(second.apply("a"), second.apply("c"))).containsExactly(false, true);
    second.apply("stop");
    assertTrue(folderIsFree());
  }

  @SuppressWarnings("unchecked")
  private Function<String, Boolean> load() throws ReflectiveOperationException {
    URL[] path = {
      Store.class.getProtectionDomain().getCodeSource().getLocation(),
      getClass().getProtectionDomain().getCodeSource().getLocation()
    };
    var loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader());
    return (Function<String, Boolean>)
        loader.loadClass(Application.class.getName()).getConstructor(Path.class).newInstance(dir);
  }

  /** Ends while other threads are inside its stores. */
  static final class Busy {
    public static void main(String[] arguments) throws InterruptedException {
      Path dir = Path.of(System.getProperty("dir"));
      Options options = Options.defaults().withOnEvent(event -> {});
      var started = new CountDownLatch(3);
      for (Store store :
          List.of(Store.inMemory(options), Store.share(dir, options), Store.share(dir))) {
        var thread =
            new Thread(
                () -> {
                  for (long i = 0; ; i++) {
                    store.tickets().redeemAsync("p", store.tickets().issue("p", "ann", MINUTE));
                    if (i == 20) {
                      started.countDown();
                    }
                  }
                });
        thread.setDaemon(true);
        thread.start();
      }
      started.await();
      if (Boolean.getBoolean("exit")) {
        System.exit(0);
      }
    }
  }

  @Test
  void aJvmEndsQuietlyWithStoresInUse() throws Exception {
    Path temporary = Files.createDirectory(dir.resolve("tmp"));
    for (boolean exit : new boolean[] {false, true}) {
      assertThat(
              runJvm(
                  Busy.class,
                  "-Ddir=" + dir.resolve("store"),
                  "-Dexit=" + exit,
                  "-Djava.io.tmpdir=" + temporary))
          .isEmpty();
    }
    assertThat(temporary).isEmptyDirectory();
  }

  /** Its listeners cannot run on another thread until the class is initialized. */
  static final class Initializing {
    private static final List<String> threads = new ArrayList<>();

    static {
      Options options =
          Options.defaults()
              .withOnEvent(event -> threads.add(Thread.currentThread().getName()))
              .withOnRecoveryProgress((read, all) -> threads.add(Thread.currentThread().getName()));
      Path dir = Path.of(System.getProperty("dir"));
      Store.open(dir).close();
      Store.share(dir, options);
      new TestStore(options);
    }

    public static void main(String[] arguments) {
      System.out.println(Set.copyOf(threads));
    }
  }

  @Test
  void aStaticInitializerHandlesTheEventsOfOpening() throws Exception {
    assertThat(runJvm(Initializing.class, "-Ddir=" + dir)).isEqualTo("[main]");
  }

  /** Has an answer on its way while the heap is full. */
  static final class FullHeap {
    private static Object[] ballast;

    public static void main(String[] arguments) throws Exception {
      try (Store store = Store.inMemory();
          Acquisition held = store.locks().acquire("l", MINUTE)) {
        var refused = store.locks().acquireAsync("l", MINUTE, Duration.ofMillis(700));
        Thread.sleep(1);
        for (int size = 1 << 16; size > 0; ) {
          try {
            Object[] more = new Object[size];
            more[0] = ballast;
            ballast = more;
          } catch (OutOfMemoryError full) {
            size /= 4;
          }
        }
        Thread.sleep(1000);
        ballast = null;
        System.out.println(held.won() + " " + refused.join().won());
      }
    }
  }

  @Test
  void answersGoOnAfterTheHeapWasFull() throws Exception {
    assertThat(runJvm(FullHeap.class, "-Xmx16m")).isEqualTo("true false");
  }

  @Test
  void aFolderWhoseNameIsNotTextInThisLocaleIsTheOneOpened() throws Exception {
    Path folder = Files.createDirectory(Path.of(URI.create(dir.toUri() + "donn%E9es+%25")));
    Store.open(folder).close();
    assertThat(folder.resolve("lock")).exists();
  }

  /** Prints why the library does not load, each time that it is asked. */
  static final class Elsewhere {
    public static void main(String[] arguments) {
      for (Options options : List.of(Options.defaults().withOnEvent(e -> {}), Options.defaults())) {
        System.out.println(
            assertThrows(OnceException.class, () -> Store.inMemory(options)).getMessage());
      }
    }
  }

  @Test
  void aLibraryThatCannotLoadSaysWhatToDo() throws Exception {
    assertThat(runJvm(Elsewhere.class, "-Dos.arch=riscv64").lines())
        .hasSize(2)
        .allMatch(line -> line.contains("linux-riscv64") && line.contains("./dev install-java"));
    assertThat(runJvm(Elsewhere.class, "-Donce.native.tmpdir=" + dir.resolve("missing")))
        .contains("-Donce.native.tmpdir=FOLDER");
    assertThat(runJvm(Elsewhere.class, "-Dos.name=FreeBSD")).contains("freebsd", "container");
    assertThat(runJvm(Elsewhere.class, "-Donce.native.library=" + dir.resolve("missing")))
        .contains("-Donce.native.library")
        .doesNotContain("glibc");
  }

  private boolean folderIsFree() {
    try {
      Store.open(dir).close();
      return true;
    } catch (OnceException e) {
      return false;
    }
  }
}
