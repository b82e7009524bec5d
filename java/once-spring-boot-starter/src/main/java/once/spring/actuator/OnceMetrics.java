package once.spring.actuator;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import once.Stats;
import once.Store;
import org.jspecify.annotations.Nullable;

/** A store's {@link Stats} as meters, which Prometheus gives the names that once-server uses. */
public final class OnceMetrics implements MeterBinder {
  /** One reading serves a whole scrape, since on a remote store each is a round trip. */
  private static final long FRESH_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  private record Reading(Stats stats, long nanoTime) {}

  private final Store store;
  private volatile @Nullable Reading latest;

  /** Measures {@code store}, for as long as this object is reachable. */
  public OnceMetrics(Store store) {
    this.store = store;
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    Meters meters = new Meters(registry);
    meters.entries("token", Stats::tokens);
    meters.entries("key", Stats::keys);
    meters.entries("request", Stats::requests);
    meters.entries("record", Stats::records);
    meters.entries("lock", Stats::locks);
    meters.entries("ticket", Stats::tickets);
    meters.entries("code", Stats::codes);

    meters.counter("issued", Stats::issued, "Tokens issued");
    meters.counter("consumed", Stats::consumed, "Consumes that won");
    meters.counter("refused", Stats::refused, "Consumes that were refused");
    meters.counter("expired", Stats::expired, "Entries reclaimed after their deadline");
    meters.counter("replayed", Stats::replayed, "Duplicates given the stored response");
    meters.counter("mismatched", Stats::mismatched, "Request keys reused with another payload");
    meters.counter("stale.completions", Stats::staleCompletions, "Completions by a former holder");
    meters.gauge("unknown.requests", Stats::unknownRequests, "Requests that may have run");
    meters.time("oldest.unknown.age", Stats::oldestUnknownAge, "Age of the oldest unknown request");

    meters.counter("tickets.issued", Stats::ticketsIssued, "Tickets issued");
    meters.counter("tickets.redeemed", Stats::ticketsRedeemed, "Redemptions that won");
    meters.counter("tickets.rotated", Stats::ticketsRotated, "Tickets spent for a successor");
    meters.counter("tickets.reused", Stats::ticketsReused, "Spent tickets presented again");
    meters.counter("codes.issued", Stats::codesIssued, "Codes issued");
    meters.counter("codes.verified", Stats::codesVerified, "Codes that won");
    meters.counter("codes.wrong", Stats::codesWrong, "Attempts at a code that failed");
    meters.counter("code.lockouts", Stats::codeLockouts, "Lockouts begun");

    Gauge.builder("once.writable", this, self -> self.stats().writeFailure().isEmpty() ? 1 : 0)
        .description("0 while writes are refused")
        .register(registry);
    meters.bytes("memory", Stats::memoryBytes, "Memory that entries take");
    meters.bytes("max.memory", Stats::maxMemoryBytes, "The limit on that memory");
    meters.counter("refused.for.space", Stats::refusedForSpace, "Writes refused for full memory");
    meters.time("expiry.lag", Stats::expiryLag, "How late expired entries are freed");
    meters.counter("lock.contentions", Stats::lockContentions, "Waits for a shard's lock");

    meters.flag("durable", Stats::durable, "0 if the store keeps nothing on disk");
    meters.flag("recovered", Stats::recovered, "0 if this run began with a new, empty store");
    meters.bytes("disk", Stats::diskBytes, "The size of the data folder");
    meters.counter("compactions", Stats::compactions, "Compactions of the journal");
    meters.counter("failed.compactions", Stats::failedCompactions, "Compactions that failed");
    meters.flag(
        "compaction.failing",
        stats -> stats.compactionFailure().isPresent(),
        "1 if the latest compaction failed");
    FunctionTimer.builder(
            "once.sync",
            this,
            self -> self.stats().syncs(),
            self -> self.stats().syncTime().toNanos(),
            TimeUnit.NANOSECONDS)
        .description("Syncs of the journal")
        .register(registry);
  }

  private Stats stats() {
    Reading reading = latest;
    if (reading == null || System.nanoTime() - reading.nanoTime() > FRESH_NANOS) {
      reading = new Reading(store.stats(), System.nanoTime());
      latest = reading;
    }
    return reading.stats();
  }

  /** A false zero would read as "no unknown requests". */
  private double level(ToLongFunction<Stats> value) {
    Stats stats = stats();
    return StoreHealth.hasFigures(stats) ? value.applyAsLong(stats) : Double.NaN;
  }

  private final class Meters {
    private final MeterRegistry registry;

    Meters(MeterRegistry registry) {
      this.registry = registry;
    }

    void counter(String name, ToLongFunction<Stats> value, String description) {
      FunctionCounter.builder(
              "once." + name, OnceMetrics.this, self -> value.applyAsLong(self.stats()))
          .description(description)
          .register(registry);
    }

    void time(String name, Function<Stats, Duration> value, String description) {
      TimeGauge.builder(
              "once." + name,
              OnceMetrics.this,
              TimeUnit.MILLISECONDS,
              self -> self.level(stats -> value.apply(stats).toMillis()))
          .description(description)
          .register(registry);
    }

    void gauge(String name, ToLongFunction<Stats> value, String description) {
      gaugeOf(name, value, description).register(registry);
    }

    void entries(String kind, ToLongFunction<Stats> value) {
      gaugeOf("entries", value, "Entries held").tag("kind", kind).register(registry);
    }

    void bytes(String name, ToLongFunction<Stats> value, String description) {
      gaugeOf(name, value, description).baseUnit("bytes").register(registry);
    }

    void flag(String name, Predicate<Stats> value, String description) {
      gauge(name, stats -> value.test(stats) ? 1 : 0, description);
    }

    private Gauge.Builder<?> gaugeOf(String name, ToLongFunction<Stats> value, String description) {
      return Gauge.builder("once." + name, OnceMetrics.this, self -> self.level(value))
          .description(description);
    }
  }
}
