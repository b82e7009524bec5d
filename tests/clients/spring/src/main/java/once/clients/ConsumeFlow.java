package once.clients;

import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.DefaultRedisScript;
import org.springframework.ui.ModelMap;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.WebRequest;
import org.springframework.web.context.request.WebRequestInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** The shop issues a token, and an interceptor spends it with a script. */
@RestController
record ConsumeFlow(StringRedisTemplate redis, Payments payments) implements WebMvcConfigurer {
  private static final String PREFIX = "idempotent:token:";
  static final String COMPARE_AND_DELETE =
      "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) "
          + "else return 0 end";
  private static final DefaultRedisScript<Long> SPEND =
      new DefaultRedisScript<>(COMPARE_AND_DELETE, Long.class);

  @PostMapping("/consume/token")
  String issue() {
    String token = UUID.randomUUID().toString();
    redis.opsForValue().set(PREFIX + token, token, 5, TimeUnit.MINUTES);
    return token;
  }

  @PostMapping("/consume/pay")
  void pay(@RequestParam String order) {
    payments.charge(order);
  }

  @Override
  public void addInterceptors(InterceptorRegistry registry) {
    registry.addWebRequestInterceptor(new Spender(redis)).addPathPatterns("/consume/pay");
  }

  private record Spender(StringRedisTemplate redis) implements WebRequestInterceptor {
    @Override
    public void preHandle(WebRequest request) {
      String token = String.valueOf(request.getHeader("idempotentToken"));
      if (redis.execute(SPEND, List.of(PREFIX + token), token) != 1) throw new Duplicate();
    }

    @Override
    public void postHandle(WebRequest request, ModelMap model) {}

    @Override
    public void afterCompletion(WebRequest request, Exception failure) {}
  }
}
