package once.clients;

import java.util.concurrent.TimeUnit;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.spring.starter.RedissonAutoConfigurationCustomizer;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Component;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Holds an RLock from one request to another. The holder stands in for a thread's id. */
@Profile("redisson")
@RestController
record Locks(RedissonClient redisson) {
  /** A lease of -1 leaves it to the watchdog. */
  @PostMapping("/locks/acquire")
  void acquire(@RequestParam String name, @RequestParam long holder, @RequestParam long lease)
      throws Exception {
    redisson.getLock(name).lockAsync(lease, TimeUnit.SECONDS, holder).get();
  }

  @PostMapping("/locks/release")
  void release(@RequestParam String name, @RequestParam long holder) throws Exception {
    redisson.getLock(name).unlockAsync(holder).get();
  }

  /** So that a test sees a renewal after two seconds, not ten. */
  @Component
  static class QuickWatchdog implements RedissonAutoConfigurationCustomizer {
    @Override
    public void customize(Config config) {
      config.setLockWatchdogTimeout(6000);
    }
  }
}
