package example;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.http.ResponseEntity;

/** Runs a request once on once-server, and gives every retry the first response. */
public final class OnceRequests {
  // Spring cannot read the reply of a command that it does not know, but it can read a script's.
  @SuppressWarnings("rawtypes")
  private static final RedisScript<List> BEGIN =
      RedisScript.of("return redis.call('ONCE.BEGIN', unpack(ARGV))", List.class);

  private static final RedisScript<Long> CALL =
      RedisScript.of("return redis.call(unpack(ARGV))", Long.class);

  private static final Logger LOG = LoggerFactory.getLogger(OnceRequests.class);
  private static final Duration RETRY_FOR = Duration.ofHours(1);
  private static final ScheduledExecutorService BACKGROUND =
      Executors.newScheduledThreadPool(
          8,
          task -> {
            Thread thread = new Thread(task, "once-requests");
            thread.setDaemon(true);
            return thread;
          });

  private final StringRedisTemplate redis;
  private final long leaseMillis;

  public OnceRequests(StringRedisTemplate redis) {
    this(redis, Duration.ofSeconds(30));
  }

  /** The lease is renewed while the work runs, so it need only outlast a loss of the server. */
  public OnceRequests(StringRedisTemplate redis, Duration lease) {
    this.redis = redis;
    this.leaseMillis = lease.toMillis();
  }

  /**
   * The work returns its response, or nothing if it turned the request down before doing anything.
   * If it throws, the request becomes unknown when its lease ends, and does not run again.
   */
  public ResponseEntity<String> run(
      String user, String key, String fingerprint, Supplier<Optional<String>> work) {
    String attempt = UUID.randomUUID().toString(); // Never taken from the HTTP request.
    String lease = Long.toString(leaseMillis);
    List<?> reply;
    try {
      reply = redis.execute(BEGIN, List.of(), user, key, fingerprint, attempt, "LEASE", lease);
    } catch (DataAccessException e) {
      // The server may have begun the request, and its work will never start.
      LOG.warn("A request could not begin: {}", nameOf(e));
      BACKGROUND.execute(() -> releaseUnanswered(user, key, attempt, 3));
      return ResponseEntity.status(503).build();
    }
    switch ((String) reply.get(0)) {
      case "started":
      case "resumed": // The driver reconnected, and sent this attempt again.
        break;
      case "done":
        String stored = reply.size() > 1 ? (String) reply.get(1) : null;
        return ResponseEntity.ok().header("Idempotent-Replayed", "true").body(stored);
      case "running":
        return ResponseEntity.status(409).header("Retry-After", "1").build();
      case "mismatch":
        return ResponseEntity.status(422).build();
      default: // "unknown": it may have taken effect.
        return ResponseEntity.status(409).build();
    }

    String name = "The request with fence " + reply.get(1); // A key may be a secret.
    Runnable renew = () -> call("ONCE.RENEW", user, key, attempt, lease);
    long period = Math.max(leaseMillis / 4, 1);
    Future<?> renewal = BACKGROUND.scheduleWithFixedDelay(renew, period, period, MILLISECONDS);
    Optional<String> response;
    try {
      response = work.get();
    } finally {
      renewal.cancel(false);
    }

    Object[] ending =
        response.isPresent()
            ? new Object[] {"ONCE.COMPLETE", user, key, attempt, response.get()}
            : new Object[] {"ONCE.RELEASE", user, key, attempt};
    // The response is true even if the server cannot be told yet.
    callUntilAnswered(
        ending,
        Instant.now().plus(RETRY_FOR),
        answer -> {
          if (answer.isEmpty()) {
            LOG.error("{} was never recorded, and is unknown until it is resolved", name);
          } else if (answer.get() == 0 && response.isPresent()) {
            LOG.error("{} ran, but had been resolved or taken over", name);
          }
        });
    return response.map(ResponseEntity::ok).orElse(ResponseEntity.badRequest().build());
  }

  /** On another connection a release can overtake its begin, so a refused one is sent again. */
  private void releaseUnanswered(String user, String key, String attempt, int tries) {
    callUntilAnswered(
        new Object[] {"ONCE.RELEASE", user, key, attempt},
        Instant.now().plus(RETRY_FOR),
        answer -> {
          if (answer.isEmpty()) {
            LOG.error("A request that never ran could not be released, and may be unknown");
          } else if (answer.get() == 0 && tries > 1) {
            BACKGROUND.schedule(() -> releaseUnanswered(user, key, attempt, tries - 1), 1, SECONDS);
          }
        });
  }

  /** Tries now, and then in the background. `done` gets nothing if the deadline passes first. */
  private void callUntilAnswered(Object[] words, Instant deadline, Consumer<Optional<Long>> done) {
    Optional<Long> answer = call(words);
    if (answer.isPresent() || Instant.now().isAfter(deadline)) {
      done.accept(answer);
    } else {
      BACKGROUND.schedule(() -> callUntilAnswered(words, deadline, done), 1, SECONDS);
    }
  }

  /** Gives nothing if the call failed. Each command names its attempt, so repeating it is safe. */
  private Optional<Long> call(Object... words) {
    try {
      return Optional.ofNullable(redis.execute(CALL, List.of(), words));
    } catch (RuntimeException e) {
      LOG.warn("{} failed, and will be sent again: {}", words[0], nameOf(e));
      return Optional.empty();
    }
  }

  /** A driver's message may quote the command, with its key and its response. */
  private static String nameOf(RuntimeException e) {
    return e.getClass().getSimpleName();
  }
}
