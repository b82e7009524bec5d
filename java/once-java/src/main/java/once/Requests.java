package once;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Operation;
import org.jspecify.annotations.Nullable;

/**
 * Runs a request once, and gives every retry the first response.
 *
 * <pre>{@code
 * Answer answer =
 *     store.requests().run(Request.of(user, key, digest), fence -> Report.done(charge(form)));
 * answer.responseText().ifPresent(this::reply);
 * }</pre>
 *
 * <p>A request is running, done or unknown. It is unknown when its lease lapses or its work ends
 * without a report: it may have taken effect, so it does not run again. It stays unknown until its
 * holder reports late, an operator resolves it, or a caller asks for a takeover.
 */
public final class Requests {
  private static final Operation<Admission> BEGIN =
      Operation.named("requests.begin", Admission::new).ifUnclaimed(Admission::giveBack);
  // An earlier attempt may have taken effect, so the request goes back to being unknown.
  private static final Operation<Admission> TAKE_OVER = BEGIN.ifUnclaimed(Admission::close);
  private static final Operation<Optional<RequestInfo>> INSPECT =
      Operation.named("requests.inspect", reply -> reply.optional(RequestInfo::new));
  private static final Operation<UnknownRequests> LIST_UNKNOWN =
      Operation.named("requests.listUnknown", UnknownRequests::read);
  private static final Operation<Outcome> RESOLVE_AS_RETRY =
      Operation.named("requests.resolveAsRetry", Outcome::read);
  private static final Operation<Outcome> RESOLVE_AS_DONE =
      Operation.named("requests.resolveAsDone", Outcome::read);

  private final Handle store;

  Requests(Handle store) {
    this.store = store;
  }

  /**
   * The work of a request.
   *
   * @param <X> what it may throw
   */
  @FunctionalInterface
  public interface Work<X extends Exception> {
    /** Does the work of the attempt that has this fencing number. */
    Report run(long fence) throws X;
  }

  /**
   * Calls {@code work}, on this thread, unless the request has run or is running. If the work
   * throws, the request becomes unknown and the exception propagates.
   *
   * @throws OnceException only if the work did not run, or itself threw that
   */
  public <X extends Exception> Answer run(Request request, Work<X> work) throws X {
    Objects.requireNonNull(work);
    try (Admission admission = begin(request)) {
      if (!admission.won()) {
        return admission.answer();
      }
      RequestGuard guard = admission.guard();
      Report report = work.run(guard.fence());
      OnceException failure = record(guard, report);
      Answer.Kind ran = failure == null ? Answer.Kind.RAN : Answer.Kind.RAN_UNRECORDED;
      return new Answer(
          report.done ? ran : Answer.Kind.NOTHING_HAPPENED,
          report.response,
          Duration.ZERO,
          failure);
    }
  }

  private static @Nullable OnceException record(RequestGuard guard, Report report) {
    try {
      Outcome outcome = report.done ? guard.complete(report.response) : guard.release();
      return outcome.won()
          ? null
          : new OnceException(
              OnceException.Code.ABORTED, "the request was taken over, resolved or forgotten");
    } catch (OnceException e) {
      return e;
    }
  }

  /**
   * Begins the request as {@link #run} does, but leaves the work to the caller, who then completes
   * or releases it through the guard.
   */
  public Admission begin(Request request) {
    return beginCall(request).get();
  }

  /** As {@link #begin(Request)}, without blocking. */
  public CompletableFuture<Admission> beginAsync(Request request) {
    return beginCall(request).later();
  }

  private Call<Admission> beginCall(Request request) {
    return (request.takesOver() ? TAKE_OVER : BEGIN).on(store).with(request, Request::write);
  }

  /** Returns the request, or nothing if its key is free. */
  public Optional<RequestInfo> inspect(String scope, String key) {
    return inspectCall(scope, key).get();
  }

  /** As {@link #inspect(String, String)}, without blocking. */
  public CompletableFuture<Optional<RequestInfo>> inspectAsync(String scope, String key) {
    return inspectCall(scope, key).later();
  }

  private Call<Optional<RequestInfo>> inspectCall(String scope, String key) {
    return INSPECT.on(store).text(scope).text(key);
  }

  /** Returns a page of the unknown requests. Start with {@link UnknownRequests#FIRST}. */
  public UnknownRequests listUnknown(String cursor) {
    return listUnknownCall(cursor).get();
  }

  /** As {@link #listUnknown(String)}, without blocking. */
  public CompletableFuture<UnknownRequests> listUnknownAsync(String cursor) {
    return listUnknownCall(cursor).later();
  }

  private Call<UnknownRequests> listUnknownCall(String cursor) {
    return LIST_UNKNOWN.on(store).text(cursor);
  }

  /**
   * Says that the work of an unknown request had no effect, and disowns its holder. It wins only if
   * the request is unknown and has this fencing number.
   */
  public Outcome resolveAsRetry(String scope, String key, long fence) {
    return resolveAsRetryCall(scope, key, fence).get();
  }

  /** As {@link #resolveAsRetry(String, String, long)}, without blocking. */
  public CompletableFuture<Outcome> resolveAsRetryAsync(String scope, String key, long fence) {
    return resolveAsRetryCall(scope, key, fence).later();
  }

  private Call<Outcome> resolveAsRetryCall(String scope, String key, long fence) {
    return RESOLVE_AS_RETRY.on(store).text(scope).text(key).number(fence);
  }

  /**
   * As {@link #resolveAsRetry(String, String, long)}, for a request that was listed or inspected.
   */
  public Outcome resolveAsRetry(RequestInfo request) {
    return resolveAsRetryCall(request).get();
  }

  /** As {@link #resolveAsRetry(RequestInfo)}, without blocking. */
  public CompletableFuture<Outcome> resolveAsRetryAsync(RequestInfo request) {
    return resolveAsRetryCall(request).later();
  }

  private Call<Outcome> resolveAsRetryCall(RequestInfo request) {
    return RESOLVE_AS_RETRY
        .on(store)
        .bytes(request.scope)
        .bytes(request.key)
        .number(request.fence());
  }

  /**
   * Says that the work of an unknown request took effect, and disowns its holder. It wins only if
   * the request is unknown and has this fencing number.
   */
  public Outcome resolveAsDone(String scope, String key, long fence, byte[] response) {
    return resolveAsDoneCall(scope, key, fence, response).get();
  }

  /** As {@link #resolveAsDone(String, String, long, byte[])}, without blocking. */
  public CompletableFuture<Outcome> resolveAsDoneAsync(
      String scope, String key, long fence, byte[] response) {
    return resolveAsDoneCall(scope, key, fence, response).later();
  }

  private Call<Outcome> resolveAsDoneCall(String scope, String key, long fence, byte[] response) {
    return RESOLVE_AS_DONE.on(store).text(scope).text(key).number(fence).bytes(response);
  }

  /**
   * As {@link #resolveAsDone(String, String, long, byte[])}, for a request that was listed or
   * inspected.
   */
  public Outcome resolveAsDone(RequestInfo request, byte[] response) {
    return resolveAsDoneCall(request, response).get();
  }

  /** As {@link #resolveAsDone(RequestInfo, byte[])}, without blocking. */
  public CompletableFuture<Outcome> resolveAsDoneAsync(RequestInfo request, byte[] response) {
    return resolveAsDoneCall(request, response).later();
  }

  private Call<Outcome> resolveAsDoneCall(RequestInfo request, byte[] response) {
    return RESOLVE_AS_DONE
        .on(store)
        .bytes(request.scope)
        .bytes(request.key)
        .number(request.fence())
        .bytes(response);
  }
}
