package once.clients;

import java.util.concurrent.TimeUnit;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** The client makes up a UUID, and only the first request with it goes on. */
@RestController
record ClaimFlow(StringRedisTemplate redis, Payments payments) {
  @PostMapping("/claim/pay")
  void pay(@RequestHeader String idempotentToken, @RequestParam String order) {
    String key = "idempotent:" + idempotentToken;
    if (!redis.opsForValue().setIfAbsent(key, "1", 1, TimeUnit.HOURS)) throw new Duplicate();
    payments.charge(order);
  }
}
