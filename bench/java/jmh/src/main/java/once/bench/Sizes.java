package once.bench;

import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import once.Keys;
import once.Store;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** Large values in and out of a store in memory, beside one copy of the array. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 1, time = 400, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 3, time = 100, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms256m", "-Xmx256m", "-XX:+UseG1GC", "-XX:+AlwaysPreTouch"})
public class Sizes {
  @Param({"10240", "10485760"})
  public int bytes;

  private Store store;
  private byte[] value;

  @Setup
  public void open() {
    store = Store.inMemory();
    value = new byte[bytes];
    new SplittableRandom(1).nextBytes(value);
    put();
  }

  @TearDown
  public void close() {
    store.close();
  }

  @Benchmark
  public byte[] copy() {
    return value.clone();
  }

  @Benchmark
  public void put() {
    store.keys().put("key", value, Keys.FOREVER);
  }

  @Benchmark
  public byte[] get() {
    return store.keys().get("key").orElseThrow();
  }
}
