package once.spring.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpSession;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.Principal;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import once.spring.RunOnce;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.security.core.AuthenticatedPrincipal;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.userdetails.UserDetails;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/** Names the caller of a request, and says in the log what to add when there is none. */
final class Callers {
  private static final Log LOG = LogFactory.getLog(Callers.class);
  private static final long QUIET_NANOS = Duration.ofMinutes(1).toNanos();
  private static final boolean HAS_SECURITY =
      ClassUtils.isPresent(
          "org.springframework.security.core.Authentication", Callers.class.getClassLoader());

  private static final String ADD_RESOLVER =
      "add a bean of the type " + CallerResolver.class.getName() + " that names the caller.";
  private static final String UNRESOLVED =
      "the CallerResolver bean named no caller for the request.";
  private static final String ANONYMOUS =
      "the request has no Principal and no existing HTTP session, and @Idempotent keeps keys and"
          + " responses for each caller. Authenticate the route, start a session before it is"
          + " called, or "
          + ADD_RESOLVER;
  private static final String NAMELESS =
      "the request's Principal has no name, or only the toString() of an object, which may differ"
          + " in a retry. Make that object a UserDetails or an AuthenticatedPrincipal, or "
          + ADD_RESOLVER;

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
    if (resolver != null) {
      return checked(resolver.callerOf(request), UNRESOLVED);
    }
    Principal principal = request.getUserPrincipal();
    if (principal == null) {
      return checked(ofSession(request, newSessionCounts), ANONYMOUS);
    }
    boolean lasts = !HAS_SECURITY || !Authentications.isNamedByToString(principal);
    return checked(lasts ? principal.getName() : null, NAMELESS);
  }

  private String checked(@Nullable String name, String causeIfNone) {
    if (!StringUtils.hasLength(name)) {
      warn(causeIfNone);
      return "";
    }
    // A user who chose such a name could take the keys of a listener.
    return name.startsWith(RunOnce.SCOPE_PREFIX) ? "" : name;
  }

  private static @Nullable String ofSession(HttpServletRequest request, boolean newSessionCounts) {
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
  private void warn(String cause) {
    long last = lastWarning.get();
    long now = System.nanoTime();
    if (now - last < QUIET_NANOS || !lastWarning.compareAndSet(last, now)) {
      return;
    }
    LOG.warn("Answered 403, because " + cause);
  }

  /** This class needs Spring Security, so look for that before you touch it. */
  private static final class Authentications {
    private static final List<Class<?>> NAMED =
        List.of(
            UserDetails.class,
            CharSequence.class,
            AuthenticatedPrincipal.class,
            Principal.class,
            Number.class,
            UUID.class);

    /**
     * Spring Security names any other user object by its {@code toString}. That may hold an address
     * or a balance, so that a retry would run as another caller. It may hold a password too.
     */
    static boolean isNamedByToString(Principal principal) {
      Object user = principal instanceof Authentication known ? known.getPrincipal() : null;
      return user != null
          && NAMED.stream().noneMatch(type -> type.isInstance(user))
          && user.toString().equals(principal.getName());
    }
  }
}
