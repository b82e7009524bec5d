package once.http;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import once.Outcome;
import once.Store;
import once.internal.Access;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Operation;
import once.internal.Pace;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/**
 * Makes an HTTP handler run once for each caller and key.
 *
 * <pre>{@code
 * Idempotency idempotency = new Idempotency(store, Policy.keys());
 * ...
 * try (Gate gate = idempotency.begin(new Incoming(user, "POST", target, keyHeaders, body))) {
 *   if (gate.refusal().isPresent()) {
 *     return gate.refusal().get();
 *   }
 *   Response response = pay(body);
 *   idempotency.finish(gate, response);
 *   return response;
 * }
 * }</pre>
 *
 * <p>A request that does not run gets the stored response, marked {@code Idempotent-Replayed:
 * true}, or an {@code application/problem+json}. This object is safe from any thread, and closes
 * with its store.
 */
public final class Idempotency {
  private static final Operation<String> HEADER = Operation.named("http.header", Reply::text);
  private static final Operation<byte[]> ENCODE = Operation.named("http.encode", Reply::bytes);
  private static final Operation<Response> TOO_LARGE =
      Operation.named("http.tooLarge", Response::read);
  private static final Operation<Response> ISSUE = Operation.named("http.issue", Response::read);
  private static final Operation<Gate> BEGIN = Operation.named("http.begin", Gate::new);
  private static final Operation<Outcome> FINISH =
      Operation.named("http.finish", reply -> Outcome.wonIf(reply.bool()));
  private static final Operation<Outcome> RELEASE =
      Operation.named("http.release", reply -> Outcome.wonIf(reply.bool()));

  private final Handle handle;
  private final String header;
  private final @Nullable Duration wait;

  /** Guards requests in {@code store}. Make one for each policy, and not for each request. */
  public Idempotency(Store store, Policy policy) {
    Handle parent = Access.get().handleOf(store);
    Call<Handle> create =
        Operation.named("http.create", reply -> Handle.shared(reply, "store", parent.pace()))
            .on(parent)
            .with(policy, Policy::write);
    handle = parent.whileOpen(create::get);
    header = HEADER.on(handle).get();
    wait = policy.waitTime();
  }

  /** Returns the refusal for a request whose body is longer than the server will read. */
  public static Response tooLarge() {
    return TOO_LARGE.call(Pace.INSTANT).get();
  }

  /** Returns the name of the header that carries the key. */
  public String header() {
    return header;
  }

  /** Admits or refuses a request. If the store fails, the refusal is a 503. */
  public Gate begin(Incoming request) {
    return beginCall(BEGIN, request).get();
  }

  /** As {@link #begin}, without blocking. Cancelling the future frees the key again. */
  public CompletableFuture<Gate> beginAsync(Incoming request) {
    return beginCall(BEGIN.ifUnclaimed(this::giveBack), request).later();
  }

  private Call<Gate> beginCall(Operation<Gate> begin, Incoming request) {
    return begin.on(handle).with(request, Incoming::write).mayWait(wait);
  }

  private void giveBack(Gate gate) {
    if (gate.refusal().isEmpty()) {
      releaseAsync(gate).whenComplete((outcome, failure) -> gate.close());
    }
  }

  /**
   * Ends a request whose handler has run. Call it before the response is sent, so that an immediate
   * retry finds the record, and send the response even if this throws.
   */
  public Outcome finish(Gate gate, Response response) {
    return finishCall(gate, response).get();
  }

  /** As {@link #finish}, without blocking. */
  public CompletableFuture<Outcome> finishAsync(Gate gate, Response response) {
    return finishCall(gate, response).later();
  }

  private Call<Outcome> finishCall(Gate gate, Response response) {
    return FINISH.on(handle).handle(gate.handle()).with(response, Response::write);
  }

  /** Ends a request whose handler did nothing. The key is free again, for a corrected form. */
  public Outcome release(Gate gate) {
    return RELEASE.on(handle).handle(gate.handle()).get();
  }

  /** As {@link #release}, without blocking. */
  public CompletableFuture<Outcome> releaseAsync(Gate gate) {
    return RELEASE.on(handle).handle(gate.handle()).later();
  }

  /** Issues a token to {@code caller}, and returns a response that has it as plain text. */
  public Response issue(String caller) {
    return ISSUE.on(handle).text(caller).get();
  }

  /** As {@link #issue}, without blocking. */
  public CompletableFuture<Response> issueAsync(String caller) {
    return ISSUE.on(handle).text(caller).later();
  }

  /**
   * Returns the bytes that {@link #finish} would store, for {@link once.Requests#resolveAsDone}.
   */
  public byte[] encode(Response response) {
    return ENCODE.on(handle).with(response, Response::write).get();
  }
}
