package once.clients;

import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.Profile;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.WebRequest;

/** The token is in Java's binary form under the session. Only a lock makes its check atomic. */
@Profile("redisson")
@RestController
record LockFlow(
    RedisTemplate<Object, Object> redisTemplate, RedissonClient redisson, Payments payments) {
  @PostMapping("/lock/token")
  String issue(WebRequest request) {
    String token = UUID.randomUUID().toString();
    redisTemplate.opsForValue().set(key(request), token, 600, TimeUnit.SECONDS);
    return token;
  }

  @PostMapping("/lock/pay")
  void pay(WebRequest request, @RequestHeader String idempotentToken, @RequestParam String order) {
    RLock lock = redisson.getLock(idempotentToken);
    lock.lock(5, TimeUnit.SECONDS);
    try {
      Object stored = redisTemplate.opsForValue().get(key(request));
      if (!idempotentToken.equals(stored)) throw new Duplicate();
      redisTemplate.delete(key(request));
    } finally {
      lock.unlock();
    }
    payments.charge(order);
  }

  private static String key(WebRequest request) {
    return "order_token_" + request.getSessionId();
  }
}
