package once.spring.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpSession;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.Principal;
import java.time.Duration;
import java.util.HexFormat;
import java.util.concurrent.atomic.AtomicLong;
import once.spring.RunOnce;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** Names the caller of a request, and says in the log what to add when there is none. */
final class Callers {
  private static final Log LOG = LogFactory.getLog(Callers.class);
  private static final long QUIET_NANOS = Duration.ofMinutes(1).toNanos();

  private final @Nullable CallerResolver resolver;
  private final AtomicLong lastWarning = new AtomicLong(System.nanoTime() - QUIET_NANOS);

  Callers(@Nullable CallerResolver resolver) {
    this.resolver = resolver;
  }

  /**
   * The caller of a guarded request, or an empty string. A session that this very request has made
   * does not count, since each retry would get another and so run again.
   */
  String of(HttpServletRequest request) {
    return name(request, false);
  }

  /** The caller to issue a token to. The token's page may be the one that starts the session. */
  String toIssueTo(HttpServletRequest request) {
    return name(request, true);
  }

  private String name(HttpServletRequest request, boolean newSessionCounts) {
    String name =
        resolver != null ? resolver.callerOf(request) : byDefault(request, newSessionCounts);
    if (!StringUtils.hasLength(name)) {
      warn();
      return "";
    }
    // A user who chose such a name could take the keys of a listener.
    return name.startsWith(RunOnce.SCOPE_PREFIX) ? "" : name;
  }

  private static @Nullable String byDefault(HttpServletRequest request, boolean newSessionCounts) {
    Principal principal = request.getUserPrincipal();
    if (principal != null) {
      return principal.getName();
    }
    HttpSession session = request.getSession(false);
    if (session == null) {
      return null;
    }
    String id = session.getId();
    boolean joined = !session.isNew() || id.equals(request.getRequestedSessionId());
    return joined || newSessionCounts ? "session:" + digest(id) : null;
  }

  /** A caller's name is stored and logged, and a session's id is a credential. */
  private static String digest(String id) {
    try {
      byte[] hash = MessageDigest.getInstance("SHA-256").digest(id.getBytes(UTF_8));
      return HexFormat.of().formatHex(hash, 0, 16);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every Java platform has SHA-256", e);
    }
  }

  /** Any client can cause this, so it comes at most once a minute. */
  private void warn() {
    long last = lastWarning.get();
    long now = System.nanoTime();
    if (now - last < QUIET_NANOS || !lastWarning.compareAndSet(last, now)) {
      return;
    }
    LOG.warn(
        resolver != null
            ? "Answered 403, because the CallerResolver bean named no caller for the request."
            : "Answered 403, because the request has no Principal and no existing HTTP session, and"
                + " @Idempotent keeps keys and responses for each caller. Authenticate the route,"
                + " start a session before it is called, or add a bean of the type "
                + CallerResolver.class.getName()
                + " that names the caller.");
  }
}
