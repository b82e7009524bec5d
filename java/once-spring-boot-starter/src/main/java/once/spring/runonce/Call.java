package once.spring.runonce;

import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import once.Admission;
import once.Answer;
import once.OnceException;
import once.Outcome;
import once.Request;
import once.RequestGuard;
import once.Requests;
import once.spring.RunOnceException;
import once.spring.RunOnceException.Reason;
import once.spring.support.UnknownRequests;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.log.LogFormatUtils;

/** One call of a guarded method, as a request in the store. */
final class Call {
  private static final Log log = LogFactory.getLog("once");

  /** What a call and its duplicates have in common. */
  record Id(String scope, String key) {}

  private final RunOnceMethod method;
  private final Id id;
  private @Nullable Admission admission;
  private volatile boolean mayHaveActed;

  /** Throws {@link RunOnceException} if the arguments give no key. */
  Call(RunOnceMethod method, Object bean, @Nullable Object[] arguments) {
    this.method = method;
    try {
      id = new Id(method.scope(), method.key().evaluate(bean, arguments));
    } catch (RuntimeException e) {
      throw new RunOnceException(
          Reason.BAD_KEY, method.name() + " did not run: " + e.getMessage(), e);
    }
  }

  Id id() {
    return id;
  }

  /** Returns whether the method may run. If not, {@link #replay} gives the answer. */
  boolean begin(Requests requests, Supplier<UnknownRequests> unknown) {
    Request request =
        Request.of(id.scope(), id.key(), "")
            .withNote(method.name())
            .withLease(method.lease())
            .withRenew(true)
            .withKeep(method.keep())
            .withWait(method.waitFor());
    try {
      admission = requests.begin(request);
      if (!admission.won()
          && admission.answer().kind() == Answer.Kind.UNKNOWN
          && unknown.get().resolve(id.scope(), id.key(), responded -> responded.body())) {
        admission = requests.begin(request);
      }
      return admission.won();
    } catch (OnceException e) {
      boolean invalid = e.code() == OnceException.Code.INVALID_ARGUMENT;
      throw refusal(invalid ? Reason.BAD_KEY : Reason.UNAVAILABLE, e.getMessage(), e);
    }
  }

  /** Returns the first call's result, or throws {@link RunOnceException} if there is none. */
  @Nullable Object replay() {
    Answer answer = Objects.requireNonNull(admission).answer();
    return switch (answer.kind()) {
      case REPLAYED -> decode(answer);
      case RUNNING -> throw refusal(Reason.RUNNING, "an earlier call is still running", null);
      case UNKNOWN ->
          throw refusal(
              Reason.UNKNOWN,
              "an earlier call may or may not have taken effect. Resolve it with an"
                  + " UnknownRequestResolver, the Actuator endpoint or once-admin",
              null);
      default -> throw refusal(Reason.BAD_KEY, "another kind of request has the key", null);
    };
  }

  private @Nullable Object decode(Answer answer) {
    if (log.isDebugEnabled()) {
      log.debug("Skipped a duplicate of " + this);
    }
    try {
      return method.result().decode(answer.response().orElse(null));
    } catch (RuntimeException e) {
      throw refusal(Reason.RESULT_LOST, "an earlier call is done, but its result is lost", e);
    }
  }

  /** Ends a call that has returned, once its caller's transaction has committed or failed to. */
  void succeed(@Nullable Object result, boolean committed) {
    if (committed) {
      end("done", guard -> guard.complete(method.result().encode(result)));
    } else {
      abandon("its caller's transaction did not commit");
    }
  }

  /** Notes that the method itself has thrown {@code failure}, or has returned if that is null. */
  void methodEnded(@Nullable Throwable failure) {
    if (failure == null || !method.meansNothingHappened(failure)) {
      mayHaveActed = true;
    }
  }

  /** Ends a call that has thrown, from the method or from the advice around it. */
  void threw(Throwable failure) {
    if (mayHaveActed && method.meansNothingHappened(failure)) {
      abandon("it threw " + failure.getClass().getName() + " after the method may have acted");
    } else {
      fail(failure);
    }
  }

  /** Ends a call whose own work has failed. */
  void fail(Throwable failure) {
    if (method.meansNothingHappened(failure)) {
      end("having had no effect", RequestGuard::release);
    } else {
      abandon("it threw " + failure.getClass().getName() + ", which nothingHappened does not list");
    }
  }

  private void abandon(String cause) {
    log.warn(this + " is unknown, and will not run again until it is resolved: " + cause);
    end("unknown", RequestGuard::abandon);
  }

  /** The work has happened whatever the store says, so the caller still gets its outcome. */
  private void end(String state, Function<RequestGuard, Outcome> report) {
    try (RequestGuard guard = Objects.requireNonNull(admission).guard()) {
      if (!report.apply(guard).won()) {
        log.error(this + " ended as " + state + ", but had been resolved or forgotten meanwhile");
      }
    } catch (OnceException e) {
      log.error(this + " may not be recorded as " + state + ": " + e.getMessage());
    }
  }

  private RunOnceException refusal(Reason reason, String cause, @Nullable Throwable failure) {
    return new RunOnceException(reason, this + " did not run: " + cause, failure);
  }

  @Override
  public String toString() {
    return method.name() + " with the key " + LogFormatUtils.formatValue(id.key(), true);
  }
}
