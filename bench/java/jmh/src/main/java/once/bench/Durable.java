package once.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import once.Outcome;
import once.Store;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * A claim in a folder under {@code java.io.tmpdir}: blocking, as a future, and 1,000 futures at
 * once.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 1, time = 700, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 3, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms256m", "-Xmx256m", "-XX:+UseG1GC", "-XX:+AlwaysPreTouch"})
public class Durable {
  private static final Duration TTL = Duration.ofMinutes(5);
  private static final int AT_ONCE = 1000;

  private Path dir;
  private Store store;
  private long claims;

  @Setup
  public void open() throws IOException {
    dir = Files.createTempDirectory("once-jmh");
    store = Store.open(dir);
  }

  @TearDown
  public void close() throws IOException {
    store.close();
    try (var files = Files.walk(dir)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    }
  }

  @Benchmark
  public void claim() {
    Calls.expect(store.keys().claim(Long.toString(claims++), TTL));
  }

  @Benchmark
  public void claimAsync() {
    Calls.expect(start().join());
  }

  @Benchmark
  @OperationsPerInvocation(AT_ONCE)
  public void claimManyAsync() {
    var futures = new ArrayList<CompletableFuture<Outcome>>();
    for (int i = 0; i < AT_ONCE; i++) {
      futures.add(start());
    }
    futures.forEach(future -> Calls.expect(future.join()));
  }

  private CompletableFuture<Outcome> start() {
    return store.keys().claimAsync(Long.toString(claims++), TTL);
  }
}
