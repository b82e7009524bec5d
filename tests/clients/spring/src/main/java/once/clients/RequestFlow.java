package once.clients;

import example.OnceRequests;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Runs the example in docs/examples/spring, which the folder `example` links to. */
@RestController
record RequestFlow(StringRedisTemplate redis, Payments payments, Environment settings) {
  /** An order whose name starts with "held" waits for this after its charge. */
  private static final Semaphore GATE = new Semaphore(0);

  @PostMapping("/request/pay")
  ResponseEntity<String> pay(@RequestHeader String idempotentToken, @RequestParam String order) {
    Duration lease = Duration.ofMillis(settings.getProperty("lease", Long.class, 30_000L));
    return new OnceRequests(redis, lease)
        .run("user_001", idempotentToken, order, () -> charge(order));
  }

  @PostMapping("/request/proceed")
  void proceed() {
    GATE.release();
  }

  private Optional<String> charge(String order) {
    if (order.equals("invalid")) return Optional.empty();
    payments.charge(order);
    if (order.startsWith("held")) GATE.acquireUninterruptibly();
    return Optional.of("paid " + order);
  }
}
