package once.clients;

import example.OnceRequests;
import java.util.Optional;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Runs the example in docs/examples/spring, which the folder `example` links to. */
@RestController
record RequestFlow(StringRedisTemplate redis, Payments payments) {
  @PostMapping("/request/pay")
  ResponseEntity<String> pay(@RequestHeader String idempotentToken, @RequestParam String order) {
    return new OnceRequests(redis).run("user_001", idempotentToken, order, () -> charge(order));
  }

  private Optional<String> charge(String order) {
    if (order.equals("invalid")) return Optional.empty();
    payments.charge(order);
    return Optional.of("paid " + order);
  }
}
