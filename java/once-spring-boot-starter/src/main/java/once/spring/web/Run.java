package once.spring.web;

import java.util.List;
import once.OnceException;
import once.http.Gate;
import once.http.Header;
import once.http.Response;
import once.spring.Attempt;
import org.aopalliance.intercept.MethodInvocation;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** What has become of the handler's work in one request, and so what the store is to be told. */
final class Run implements Attempt {
  private static final Log LOG = LogFactory.getLog(Run.class);
  private static final byte[] EMPTY = {};
  private static final Response INTERRUPTED = new Response(500, List.of(), EMPTY, true, true);

  private final Route route;

  private volatile @Nullable Gate gate;
  private String caller = "";
  private volatile boolean called;
  private volatile boolean inMethod;
  private volatile boolean returned;
  private volatile boolean threw;
  private volatile boolean mayHaveActed; // Some exception was not a listed one.
  private volatile boolean nothingHappened;
  private volatile boolean cutShort;

  Run(Route route) {
    this.route = route;
  }

  void begin(String caller, Gate admitted) {
    this.caller = caller;
    gate = admitted;
  }

  boolean hasBegun() {
    return gate != null;
  }

  boolean inMethod() {
    return inMethod;
  }

  boolean returned() {
    return returned;
  }

  boolean threw() {
    return threw;
  }

  /** Calls the method. An advice that retries may do so again, and the method may call another. */
  @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
    if (inMethod) {
      return invocation.proceed();
    }
    called = inMethod = true;
    mayHaveActed |= returned;
    returned = threw = nothingHappened = false;
    try {
      Object result = invocation.proceed();
      returned = true;
      return result;
    } catch (Throwable e) {
      workThrew(e);
      throw e;
    } finally {
      inMethod = false;
    }
  }

  /** For an exception of the method, or of its asynchronous part. */
  void workThrew(Throwable exception) {
    threw = true;
    if (route.nothingHappened().stream().noneMatch(type -> type.isInstance(exception))) {
      mayHaveActed = true;
    } else if (!mayHaveActed) {
      nothingHappened = true;
    }
  }

  /** For any other exception, such as that of a commit. Its type says nothing about the work. */
  void setThrew(boolean threw) {
    this.threw = threw;
  }

  /** For a response that ends while the work may still be going, as after a timeout. */
  void cutShort() {
    cutShort = true;
  }

  /** Tells the store. The client gets its response even if that fails. */
  void end(int status, List<Header> headers, byte @Nullable [] body) {
    try (Gate open = gate) {
      if (open == null) {
        return;
      }
      if (cutShort) {
        route.idempotency().finish(open, INTERRUPTED);
      } else if (!called || nothingHappened) {
        route.idempotency().release(open);
      } else {
        byte[] kept = body == null ? EMPTY : body;
        route.idempotency().finish(open, new Response(status, headers, kept, body == null, threw));
      }
    } catch (OnceException e) {
      // The route's policy logs the failures of a store that is open.
      if (e.code() == OnceException.Code.FAILED_PRECONDITION) {
        LOG.error("once could not record the end of a request", e);
      }
    }
  }

  @Override
  public String caller() {
    admitted();
    return caller;
  }

  @Override
  public String key() {
    return admitted().key();
  }

  @Override
  public long fence() {
    return admitted().fence();
  }

  @Override
  public void nothingHappened() {
    nothingHappened = true;
  }

  private Gate admitted() {
    Gate admitted = gate;
    if (admitted == null) {
      throw new IllegalStateException("the attempt begins only when the handler is called");
    }
    return admitted;
  }
}
