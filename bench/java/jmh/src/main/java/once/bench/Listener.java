package once.bench;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import once.Answer;
import once.Report;
import once.Request;
import once.Requests;
import once.spring.RunOnce;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;

/** A {@code @RunOnce} method on a store in memory, beside the same request made by hand. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms256m", "-Xmx256m", "-XX:+UseG1GC", "-XX:+AlwaysPreTouch"})
public class Listener {
  public record Paid(long id) {}

  @EnableAutoConfiguration
  public static class Shipping {
    @RunOnce(name = "ship", key = "'order:' + #event.id")
    public void ship(Paid event) {}
  }

  private ConfigurableApplicationContext context;
  private Shipping shipping;
  private Requests requests;
  private long next;

  @Setup
  public void start() {
    context =
        SpringApplication.run(
            Shipping.class,
            "--once.in-memory=true",
            "--logging.level.root=off",
            "--spring.main.banner-mode=off");
    shipping = context.getBean(Shipping.class);
    requests = context.getBean(Requests.class);
  }

  @TearDown
  public void stop() {
    context.close();
  }

  @Benchmark
  public void first() {
    shipping.ship(new Paid(next++));
  }

  @Benchmark
  public void duplicate() {
    shipping.ship(new Paid(0));
  }

  @Benchmark
  public Answer byHand() {
    Request request =
        Request.of(RunOnce.SCOPE_PREFIX + "ship", "order:" + next++, "")
            .withNote("ship")
            .withKeep(Duration.ofDays(7))
            .withRenew(true);
    return requests.run(request, fence -> Report.done(""));
  }
}
