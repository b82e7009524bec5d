package once.bench;

import com.github.benmanes.caffeine.cache.Caffeine;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import once.Store;
import once.Tokens;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * Consumes tokens from their text, with five million live. Each round takes a random sample of
 * them, as new strings such as requests would bring. They are replaced outside the timing.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 4)
@Measurement(iterations = 9)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms2g", "-Xmx2g", "-XX:+UseG1GC"})
public class Consume {
  static final int LIVE = 5_000_000;
  private static final int SAMPLE = 250_000;
  private static final Duration TTL = Duration.ofMinutes(30);

  private interface Side {
    String issue(String owner);

    boolean consume(String text, String owner);
  }

  @Param({"once", "ConcurrentHashMap", "Caffeine"})
  public String side = "";

  private final SplittableRandom random = new SplittableRandom(1);
  private final String[] users = new String[1024];
  // The live tokens, and the number of each one's owner.
  private final long[] high = new long[LIVE];
  private final long[] low = new long[LIVE];
  private final int[] user = new int[LIVE];
  private final String[] texts = new String[SAMPLE];
  private final String[] owners = new String[SAMPLE];
  private Side store;
  private double heapPerToken;

  /** What the live tokens keep on the Java heap. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.EVENTS)
  public static class Heap {
    public double bytesPerToken;
  }

  @Setup(Level.Trial)
  public void fill() {
    for (int i = 0; i < users.length; i++) {
      users[i] = "user_" + (1000 + i);
    }
    store =
        switch (side) {
          case "once" -> of(Store.inMemory().tokens());
          case "ConcurrentHashMap" -> of(new ConcurrentHashMap<>());
          default ->
              of(Caffeine.newBuilder().expireAfterWrite(TTL).<String, String>build().asMap());
        };
    long before = usedHeap();
    for (int i = 0; i < LIVE; i++) {
      issue(i);
    }
    heapPerToken = (usedHeap() - before) / (double) LIVE;
  }

  /** Moves a random sample to the front. */
  @Setup(Level.Iteration)
  public void sample() {
    for (int i = 0; i < SAMPLE; i++) {
      int j = random.nextInt(i, LIVE);
      texts[i] = new UUID(high[j], low[j]).toString();
      owners[i] = new String(users[user[j]].toCharArray());
      high[j] = high[i];
      low[j] = low[i];
      user[j] = user[i];
    }
  }

  @Benchmark
  @OperationsPerInvocation(SAMPLE)
  public void fromString(Heap heap) {
    for (int i = 0; i < SAMPLE; i++) {
      if (!store.consume(texts[i], owners[i])) {
        throw new IllegalStateException("a live token was refused");
      }
    }
    heap.bytesPerToken = heapPerToken;
  }

  @TearDown(Level.Iteration)
  public void replace() {
    for (int i = 0; i < SAMPLE; i++) {
      issue(i);
    }
  }

  private void issue(int i) {
    user[i] = random.nextInt(users.length);
    UUID token = UUID.fromString(store.issue(users[user[i]]));
    high[i] = token.getMostSignificantBits();
    low[i] = token.getLeastSignificantBits();
  }

  private static Side of(Tokens tokens) {
    return new Side() {
      @Override
      public String issue(String owner) {
        return tokens.issue(owner, TTL).text();
      }

      @Override
      public boolean consume(String text, String owner) {
        return tokens.consume(text, owner).won();
      }
    };
  }

  private Side of(Map<String, String> map) {
    return new Side() {
      @Override
      public String issue(String owner) {
        String text = new UUID(random.nextLong(), random.nextLong()).toString();
        map.put(text, owner);
        return text;
      }

      @Override
      public boolean consume(String text, String owner) {
        return map.remove(text, owner);
      }
    };
  }

  private static long usedHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
