package routes;

import io.lettuce.core.RedisClient;
import io.lettuce.core.SetArgs;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.codec.RedisCodec;
import io.lettuce.core.codec.StringCodec;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.time.Duration;
import once.spring.Idempotent;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** The same route with no guard, behind Redis and behind once. */
final class Sides {
  static final String CALLER = "user_001";

  private Sides() {}

  @RestController
  static class Unguarded {
    private final Work work;

    Unguarded(Work work) {
      this.work = work;
    }

    @PostMapping("/pay")
    byte[] pay(HttpServletRequest request) throws IOException {
      return work.run(request);
    }
  }

  /**
   * The least that Redis can be asked: two commands on Lettuce's one shared connection. It does not
   * fingerprint the request, renew a lease or keep any header.
   */
  @RestController
  static class BehindRedis {
    private static final byte[] RUNNING = {0};
    private static final SetArgs CLAIM = SetArgs.Builder.nx().px(30_000);

    private final Work work;
    private final RedisCommands<String, byte[]> redis;
    private final SetArgs keep;

    BehindRedis(Work work, @Value("${url}") String url, @Value("${keep}") Duration keep) {
      this.work = work;
      this.keep = SetArgs.Builder.px(keep);
      this.redis =
          RedisClient.create(url)
              .connect(RedisCodec.of(StringCodec.UTF8, ByteArrayCodec.INSTANCE))
              .sync();
    }

    @PostMapping("/pay")
    byte[] pay(HttpServletRequest request) throws IOException {
      String key = CALLER + ":" + request.getHeader("Idempotency-Key");
      if (redis.set(key, RUNNING, CLAIM) == null) {
        throw new ResponseStatusException(HttpStatus.CONFLICT);
      }
      byte[] response = work.run(request);
      redis.set(key, response, keep);
      return response;
    }
  }

  @RestController
  static class BehindOnce {
    private final Work work;

    BehindOnce(Work work) {
      this.work = work;
    }

    @Idempotent
    @PostMapping("/pay")
    byte[] pay(HttpServletRequest request) throws IOException {
      return work.run(request);
    }
  }
}
