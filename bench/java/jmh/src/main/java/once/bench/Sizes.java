package once.bench;

import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import once.Keys;
import once.Store;
import once.http.Gate;
import once.http.Header;
import once.http.Idempotency;
import once.http.Incoming;
import once.http.Policy;
import once.http.Response;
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

/** Values and HTTP bodies in and out of a store in memory, beside one copy of the array. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 1, time = 400, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 3, time = 100, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms256m", "-Xmx256m", "-XX:+UseG1GC", "-XX:+AlwaysPreTouch"})
public class Sizes {
  private static final byte[] NONE = new byte[0];
  private static final List<Header> HEADERS = List.of(new Header("Content-Type", "text/plain"));

  @Param({"100", "10240", "1048576", "10485760"})
  public int bytes;

  private Store store;
  private byte[] value;
  private Idempotency lasting;
  // Its responses expire at once, so that they do not fill the memory.
  private Idempotency brief;
  private long requests;

  @Setup
  public void open() {
    store = Store.inMemory();
    value = new byte[bytes];
    new SplittableRandom(1).nextBytes(value);
    put();
    Policy policy = Policy.keys().withMaxBodyBytes(bytes);
    lasting = new Idempotency(store, policy);
    brief = new Idempotency(store, policy.withKeep(Duration.ofMillis(1)));
    serve(lasting, "done", NONE, value);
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

  /** A first request with this body, which is hashed. */
  @Benchmark
  public void httpRequestBody() {
    serve(brief, Long.toString(requests++), value, NONE);
  }

  /** A first request whose response has this body, which is stored. */
  @Benchmark
  public void httpResponseBody() {
    serve(brief, Long.toString(requests++), NONE, value);
  }

  @Benchmark
  public Response httpReplay() {
    Response replay = lasting.begin(post("done", NONE)).refusal().orElseThrow();
    if (replay.body().length != bytes) {
      throw new IllegalStateException("the body was not replayed");
    }
    return replay;
  }

  private static void serve(Idempotency idempotency, String key, byte[] request, byte[] response) {
    try (Gate gate = idempotency.begin(post(key, request))) {
      Calls.expect(idempotency.finish(gate, new Response(201, HEADERS, response)));
    }
  }

  private static Incoming post(String key, byte[] body) {
    return new Incoming("user_001", "POST", "/orders", List.of(key), body);
  }
}
