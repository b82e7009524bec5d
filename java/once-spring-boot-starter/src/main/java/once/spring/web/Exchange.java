package once.spring.web;

import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import once.http.Gate;
import once.http.Header;
import once.http.Incoming;
import once.http.Response;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.async.WebAsyncUtils;
import org.springframework.web.util.WebUtils;

/**
 * One request to a guarded handler, through all its dispatches. It finds the moment at which the
 * response is whole, tells the store, and only then lets the response end.
 */
final class Exchange implements AsyncListener {
  static final String ATTRIBUTE = Exchange.class.getName();
  private static final Log LOG = LogFactory.getLog(Exchange.class);

  private final Route route;
  private final HttpServletRequest request;
  private final Payload payload;
  private final Run run;
  private final AtomicBoolean ended = new AtomicBoolean();
  private final AtomicBoolean awaitsErrorPage = new AtomicBoolean();

  // The container orders the dispatches, and these change only within one.
  private RecordingResponse response;
  private HeldBody body;
  private @Nullable Response refusal;
  private volatile boolean wentAsync;
  private volatile boolean completeCalled;
  private volatile boolean leftServlet;

  Exchange(Route route, HttpServletRequest request, Payload payload, RecordingResponse response) {
    this.route = route;
    this.request = request;
    this.payload = payload;
    this.run = new Run(route);
    this.response = response;
    this.body = hold(response);
  }

  static @Nullable Exchange of(ServletRequest request) {
    return (Exchange) request.getAttribute(ATTRIBUTE);
  }

  Run run() {
    return run;
  }

  byte[] requestBody() {
    return payload.body();
  }

  /** The answer to a request that does not run. */
  @Nullable Response refusal() {
    return refusal;
  }

  /** Returns only if the store admits the request. */
  Run admit() {
    if (ended.get()) {
      throw new IllegalStateException("an @Idempotent method was called after its response ended");
    }
    if (!begin()) {
      throw new Refused();
    }
    return run;
  }

  /** Asks the store, unless that has been done, and returns whether the request may run. */
  boolean begin() {
    if (refusal == null && !run.hasBegun()) {
      Incoming incoming = route.describe(request, payload);
      Gate gate = route.begin(incoming);
      refusal = gate.refusal().orElse(null);
      if (refusal == null) {
        run.begin(incoming.caller(), gate);
      }
    }
    return refusal == null;
  }

  /** Comes before the servlet in an asynchronous dispatch. */
  void resume() {
    if (WebAsyncUtils.getAsyncManager(request).getConcurrentResult() instanceof Throwable thrown) {
      run.workThrew(thrown);
    }
  }

  void afterServlet(boolean threw) throws IOException {
    if (ended.get() || leftServlet) {
      return;
    }
    if (run.inMethod()) {
      body.release(); // The method has forwarded the request, and its transaction is still open.
    } else if (body.clientLeft() && run.returned() && !wentAsync) {
      run.setThrew(false); // All that failed was the sending of a long body.
      end(response.getStatus());
    } else if (threw || response.errorSent()) {
      leaveServlet(threw);
    } else if (request.isAsyncStarted()) {
      wentAsync = true;
      if (completeCalled) {
        end(response.getStatus());
      } else {
        request.getAsyncContext().addListener(this);
      }
    } else {
      end(response.getStatus());
    }
  }

  /** The response is yet to be made, further out. What the servlet wrote is not part of it. */
  private void leaveServlet(boolean threw) throws IOException {
    leftServlet = true;
    refusal = null;
    if (threw) {
      run.setThrew(true);
    }
    RecordingResponse outer =
        WebUtils.getNativeResponse(response.target(), RecordingResponse.class);
    if (outer != null) {
      recordFrom(outer);
    } else {
      afterFilters(threw, false); // A filter has made this request out of a GET.
    }
  }

  void afterFilters(boolean threw, boolean errorPageMayFollow) throws IOException {
    if (!leftServlet || ended.get()) {
      return;
    }
    if (threw) {
      run.setThrew(true);
      body.clear();
      end(HttpServletResponse.SC_INTERNAL_SERVER_ERROR);
    } else if (response.errorSent() && errorPageMayFollow && !threwServerError()) {
      awaitErrorPage();
    } else {
      end(response.getStatus());
    }
  }

  /** Its page does not count, since Spring Security may deny the page and so make a 4xx of it. */
  private boolean threwServerError() {
    return run.threw() && response.getStatus() >= HttpServletResponse.SC_INTERNAL_SERVER_ERROR;
  }

  /** The container may yet skip the page, and nothing in the servlet API would tell of that. */
  private void awaitErrorPage() {
    int status = response.getStatus();
    List<Header> headers = response.headers();
    awaitsErrorPage.set(true);
    CompletableFuture.delayedExecutor(2, TimeUnit.SECONDS, Runnable::run)
        .execute(
            () -> {
              if (claimErrorPage() && !ended.getAndSet(true)) {
                CompletableFuture.runAsync(() -> run.end(status, headers, null));
              }
            });
  }

  /** Returns true, once, if the exchange is waiting for its error page. */
  boolean claimErrorPage() {
    return awaitsErrorPage.getAndSet(false);
  }

  /** Comes before {@code AsyncContext.complete}, which may even precede the handler's commit. */
  void beforeComplete() {
    completeCalled = true;
    if (wentAsync) {
      endOutsideFilters();
    }
  }

  private void endOutsideFilters() {
    try {
      if (!ended.get() && !awaitsErrorPage.get()) {
        end(response.getStatus());
      }
    } catch (IOException e) {
      LOG.debug("The client has gone", e);
    }
  }

  @Override
  public void onTimeout(AsyncEvent event) {
    run.cutShort();
  }

  @Override
  public void onError(AsyncEvent event) {
    // Tomcat also reports a `sendError` in this way, when the work has ended.
    if (!leftServlet) {
      run.cutShort();
    }
  }

  @Override
  public void onComplete(AsyncEvent event) {
    endOutsideFilters();
  }

  @Override
  public void onStartAsync(AsyncEvent event) {}

  private HeldBody hold(RecordingResponse recording) {
    HeldBody held =
        new HeldBody(
            recording.target(),
            route.maxResponseBytes(),
            () -> run.inMethod() || request.isAsyncStarted());
    recording.divertTo(held);
    return held;
  }

  /** From now on, the response is what is written to {@code next}. */
  void recordFrom(RecordingResponse next) {
    body.close();
    response.divertTo(null);
    response = next;
    body = hold(next);
  }

  private void end(int status) throws IOException {
    if (ended.getAndSet(true)) {
      return;
    }
    byte[] whole = body.whole();
    run.end(
        status,
        run.hasBegun() ? response.headers() : List.of(),
        response.errorSent() ? null : whole);
    response.divertTo(null);
    if (refusal != null) {
      RecordingResponse.send(refusal, response.target());
    } else if (!response.errorSent()) {
      body.release();
    }
  }

  /** Takes a request that does not run past the method. It has no stack trace, to be cheap. */
  private static final class Refused extends RuntimeException {
    private static final long serialVersionUID = 1;

    Refused() {
      super("@Idempotent has answered this request without calling the method", null, false, false);
    }
  }
}
