package once.bench;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import once.Acquisition;
import once.Admission;
import once.Answer;
import once.CodeOptions;
import once.Lease;
import once.Outcome;
import once.Report;
import once.Request;
import once.StateMachine;
import once.Store;
import once.Token;
import once.UnknownRequests;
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

/** Each kind of call, on a small store in memory, where the binding's own cost shows the most. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 1, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 3, time = 100, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms256m", "-Xmx256m", "-XX:+UseG1GC", "-XX:+AlwaysPreTouch"})
public class Calls {
  private static final Duration TTL = Duration.ofMinutes(5);
  private static final byte[] VALUE = new byte[100];
  private static final String USER = "user_001";
  private static final Request DONE = Request.of(USER, "done", "digest");
  private static final CodeOptions NO_WAIT = CodeOptions.defaults().withResend(Duration.ZERO);
  private static final StateMachine SWITCH =
      StateMachine.startingAt("on").allow("on", "off").allow("off", "on");

  private Store store;
  private String ticket;
  private String token;
  private Lease lease;
  private long version;
  private long requests;

  @Setup
  public void open() {
    store = Store.inMemory();
    store.keys().put("present", VALUE, TTL);
    store.requests().run(DONE, fence -> Report.done(VALUE));
    version = store.records().create("record", SWITCH, VALUE, TTL).value();
    ticket = store.tickets().issue("refresh", USER, TTL);
    token = store.tokens().issue(USER, TTL).text();
    lease = store.locks().acquire("held", TTL).value();
  }

  @TearDown
  public void close() {
    store.close();
  }

  @Benchmark
  public void tokenIssueAndConsume() {
    expect(store.tokens().consume(store.tokens().issue(USER, TTL), USER));
  }

  @Benchmark
  public void tokenIssueAndConsumeAsync() {
    expect(store.tokens().consumeAsync(store.tokens().issueAsync(USER, TTL).join(), USER).join());
  }

  @Benchmark
  @OperationsPerInvocation(100)
  public void tokenIssueAndConsumeInBatch() {
    List<Token> tokens = store.tokens().issueMany(USER, TTL, 100);
    store.tokens().consumeMany(tokens, USER).forEach(Calls::expect);
  }

  @Benchmark
  public void tokenIssueAndRevoke() {
    expect(store.tokens().revoke(store.tokens().issue(USER, TTL)));
  }

  @Benchmark
  public String tokenParseAndText() {
    return Token.parse(token).orElseThrow().text();
  }

  @Benchmark
  public void keyClaimAndErase() {
    expect(store.keys().claim("order:1234567", TTL));
    expect(store.keys().erase("order:1234567"));
  }

  @Benchmark
  public byte[] keyGet() {
    return store.keys().get("present").orElseThrow();
  }

  @Benchmark
  public void keyCompareAndSwap() {
    expect(store.keys().compareAndSwap("present", VALUE, VALUE));
  }

  @Benchmark
  public void keyPutAndGetAndDelete() {
    store.keys().put("passing", VALUE, TTL);
    expect(store.keys().getAndDelete("passing"));
  }

  @Benchmark
  public void keyClaimAndCompareAndDelete() {
    expect(store.keys().claim("passing", VALUE, TTL));
    expect(store.keys().compareAndDelete("passing", VALUE));
  }

  @Benchmark
  public void keyExpire() {
    expect(store.keys().expire("present", TTL));
  }

  @Benchmark
  public void recordCreateAndErase() {
    expect(store.records().erase("passing", store.records().create("passing", VALUE, TTL).value()));
  }

  @Benchmark
  public Object recordGet() {
    return store.records().get("record").orElseThrow();
  }

  @Benchmark
  public void recordUpdate() {
    version = store.records().update("record", version, VALUE).value();
  }

  @Benchmark
  public void recordMoveTwice() {
    expect(store.records().move("record", SWITCH, "off"));
    expect(store.records().move("record", SWITCH, "on"));
  }

  @Benchmark
  public void lockAcquireAndClose() {
    try (Acquisition lock = store.locks().acquire("report", TTL)) {
      expect(lock);
    }
  }

  @Benchmark
  public void lockRenew() {
    expect(lease.renew(TTL));
  }

  @Benchmark
  public void requestRun() {
    Answer answer = store.requests().run(newRequest(), fence -> Report.done(VALUE));
    expect(Outcome.wonIf(answer.kind() == Answer.Kind.RAN));
  }

  @Benchmark
  public void requestBeginAndRelease() {
    try (Admission admission = store.requests().begin(newRequest())) {
      expect(admission.guard().release());
    }
  }

  @Benchmark
  public byte[] requestReplay() {
    return store.requests().begin(DONE).answer().response().orElseThrow();
  }

  @Benchmark
  public void requestAbandonAndResolve() {
    try (Admission admission = store.requests().begin(Request.of(USER, "lost", "digest"))) {
      expect(admission.guard().abandon());
      expect(store.requests().resolveAsRetry(USER, "lost", admission.guard().fence()));
    }
  }

  @Benchmark
  public Object requestInspect() {
    return store.requests().inspect(USER, "done").orElseThrow();
  }

  @Benchmark
  public Object requestListUnknown() {
    return store.requests().listUnknown(UnknownRequests.FIRST);
  }

  @Benchmark
  public void ticketIssueAndRedeem() {
    expect(store.tickets().redeem("reset", store.tickets().issue("reset", USER, TTL)));
  }

  @Benchmark
  public void ticketRotate() {
    ticket = store.tickets().rotate("refresh", ticket, TTL).value().successor();
  }

  @Benchmark
  public Object ticketPeek() {
    return store.tickets().peek("refresh", ticket).orElseThrow();
  }

  @Benchmark
  public void ticketIssueAndRevoke() {
    store.tickets().issue("reset", USER, TTL);
    store.tickets().revoke("reset", USER);
  }

  @Benchmark
  public void codeIssueAndVerify() {
    expect(
        store
            .codes()
            .verify("sign-in", USER, store.codes().issue("sign-in", USER, NO_WAIT).value()));
  }

  @Benchmark
  public Object health() {
    return store.health();
  }

  @Benchmark
  public String prometheusText() {
    return store.prometheusText();
  }

  @Benchmark
  public Object stats() {
    return store.stats();
  }

  private Request newRequest() {
    return Request.of(USER, Long.toString(requests++), "digest");
  }

  static void expect(Outcome outcome) {
    if (!outcome.won()) {
      throw new IllegalStateException("a call that should win was refused");
    }
  }
}
