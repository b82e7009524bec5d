package example;

import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Supplier;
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

  private final StringRedisTemplate redis;

  public OnceRequests(StringRedisTemplate redis) {
    this.redis = redis;
  }

  /**
   * The work returns its response, or nothing if it turned the request down before doing anything.
   * If it throws, the request becomes unknown when its lease ends, and does not run again.
   */
  public ResponseEntity<String> run(
      String user, String key, String fingerprint, Supplier<Optional<String>> work) {
    String attempt = UUID.randomUUID().toString(); // Never taken from the HTTP request.
    List<?> reply;
    try {
      reply = redis.execute(BEGIN, List.of(), user, key, fingerprint, attempt);
    } catch (DataAccessException e) {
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

    Optional<String> response = work.get();
    try {
      if (response.isPresent()) {
        redis.execute(CALL, List.of(), "ONCE.COMPLETE", user, key, attempt, response.get());
      } else {
        redis.execute(CALL, List.of(), "ONCE.RELEASE", user, key, attempt);
      }
    } catch (DataAccessException e) {
      // The response is still true. Retries are refused until an operator resolves the request.
    }
    return response.map(ResponseEntity::ok).orElse(ResponseEntity.badRequest().build());
  }
}
