package once.libraries;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Scanner;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RMap;
import org.redisson.api.RMapCache;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RSet;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/**
 * Has two Redisson clients compete on the port in the first argument. Each line of standard input
 * names a check, and gets the line "passed" or "failed" on standard output.
 */
final class RedissonChecks {
  private static final int RIVALS = 16;
  private static final int PATIENCE_SECONDS = 60;

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<RedissonClient> clients;

  private RedissonChecks(String port) {
    Config config = new Config();
    config.useSingleServer().setAddress("redis://127.0.0.1:" + port);
    clients = List.of(Redisson.create(config), Redisson.create(config));
  }

  public static void main(String[] args) {
    var verdicts = System.out;
    System.setOut(System.err); // The log goes there.
    RedissonChecks checks = new RedissonChecks(args[0]);
    for (Scanner names = new Scanner(System.in); names.hasNextLine(); ) {
      try {
        RedissonChecks.class.getDeclaredMethod(names.nextLine()).invoke(checks);
        verdicts.println("passed");
      } catch (ReflectiveOperationException e) {
        e.printStackTrace();
        verdicts.println("failed");
      }
    }
    System.exit(0);
  }

  void fairLockGoesToWaitersInTheirOrder() throws Exception {
    RLock lock = client(0).getFairLock("fair");
    lock.lock();
    List<Integer> order = Collections.synchronizedList(new ArrayList<>());
    List<Future<?>> waiters = new ArrayList<>();
    for (int i = 0; i < 6; i++) {
      int rival = i;
      waiters.add(
          threads.submit(
              () -> {
                RLock same = client(rival).getFairLock("fair");
                same.lock();
                order.add(rival);
                same.unlock();
              }));
      await(() -> client(0).getList("redisson_lock_queue:{fair}").size() == rival + 1);
    }
    expect(false, client(1).getFairLock("fair").tryLock(50, MILLISECONDS));
    expect(List.of(), order);
    lock.unlock();
    for (Future<?> waiter : waiters) waiter.get(PATIENCE_SECONDS, SECONDS);
    expect(List.of(0, 1, 2, 3, 4, 5), order);
    expect(false, lock.isLocked());
  }

  void rateLimiterGrantsItsRateAndRefills() throws Exception {
    client(0).getRateLimiter("hourly").trySetRate(RateType.OVERALL, 5, Duration.ofHours(1));
    expect(5, winners(race(rival -> client(rival).getRateLimiter("hourly").tryAcquire())));
    expect(0L, client(1).getRateLimiter("hourly").availablePermits());

    RRateLimiter quick = client(0).getRateLimiter("quick");
    quick.trySetRate(RateType.OVERALL, 2, Duration.ofMillis(300));
    long start = System.nanoTime();
    for (int i = 0; i < 3; i++) {
      expect(true, quick.tryAcquire(2, Duration.ofSeconds(PATIENCE_SECONDS)));
    }
    expect(true, System.nanoTime() - start >= MILLISECONDS.toNanos(590));
  }

  void expirableSemaphoreLimitsHoldersAndTakesBackLeases() throws Exception {
    RPermitExpirableSemaphore seats = client(0).getPermitExpirableSemaphore("seats");
    seats.trySetPermits(3);
    List<String> permits =
        race(
            rival ->
                client(rival).getPermitExpirableSemaphore("seats").tryAcquire(0, 600, SECONDS));
    permits.removeIf(Objects::isNull);
    expect(3, permits.size());
    expect(true, seats.tryRelease(permits.get(0)));
    expect(false, seats.tryRelease(permits.get(0)));

    String brief = Objects.requireNonNull(seats.tryAcquire(0, 200, MILLISECONDS));
    Objects.requireNonNull(seats.tryAcquire(PATIENCE_SECONDS, 600, SECONDS));
    expect(false, seats.tryRelease(brief));
    expect(0, seats.availablePermits());
  }

  void mapCacheHasOneWinnerAndExpiresEntries() throws Exception {
    List<Boolean> won =
        race(
            rival ->
                client(rival).getMapCache("cache").putIfAbsent("k", rival, 600, SECONDS) == null);
    expect(1, winners(won));
    RMapCache<String, Integer> cache = client(0).getMapCache("cache");
    expect(won.indexOf(true), cache.get("k"));
    cache.put("brief", 1, 200, MILLISECONDS);
    cache.put("idle", 2, 0, SECONDS, 600, SECONDS);
    await(() -> !cache.containsKey("brief"));
    expect(Map.of("k", won.indexOf(true), "idle", 2), cache.readAllMap());
    expect(Set.of("k", "idle"), new HashSet<>(cache.keySet()));
    expect(2, cache.remove("idle"));

    RMapCache<Integer, Integer> bounded = client(0).getMapCache("bounded");
    bounded.setMaxSize(4);
    race(rival -> client(rival).getMapCache("bounded").put(rival, rival));
    // A put never evicts its own key, which in a race may bear the oldest time. A later one does.
    Thread.sleep(5);
    bounded.put(RIVALS, RIVALS);
    expect(4, bounded.size());
    expect(RIVALS, bounded.get(RIVALS));
  }

  void setAdmitsEachMemberOnceAndGivesItOutOnce() throws Exception {
    expect(1, winners(race(rival -> client(rival).getSet("seen").add(0))));
    RSet<Integer> seen = client(0).getSet("seen");
    Set<Integer> all = IntStream.range(0, RIVALS * 50).boxed().collect(toSet());
    seen.addAll(all);
    expect(all, new HashSet<>(seen));
    List<Set<Integer>> shares =
        race(rival -> client(rival).<Integer>getSet("seen").removeRandom(50));
    expect(all, shares.stream().flatMap(Set::stream).collect(toSet()));
    expect(false, seen.isExists());
  }

  void mapIterationSeesLastingEntriesWhileOthersComeAndGo() throws Exception {
    Map<Integer, Integer> lasting = IntStream.range(0, 500).boxed().collect(toMap(i -> i, i -> -i));
    client(0).getMap("map").putAll(lasting);
    race(
        rival -> {
          RMap<Integer, Integer> map = client(rival).getMap("map");
          if (rival < 4) {
            Map<Integer, Integer> seen = new HashMap<>();
            for (var entry : map.entrySet()) seen.put(entry.getKey(), entry.getValue());
            seen.keySet().removeIf(key -> key >= 1000);
            expect(lasting, seen);
          } else {
            for (int i = 0; i < 50; i++) map.fastPut(rival * 1000 + i, 0);
            for (int i = 0; i < 50; i++) map.fastRemove(rival * 1000 + i);
          }
          return null;
        });
  }

  private RedissonClient client(int rival) {
    return clients.get(rival % clients.size());
  }

  private interface Rival<T> {
    T run(int number) throws Exception;
  }

  /** Starts all the rivals at once, and returns their results in the order of their numbers. */
  private <T> List<T> race(Rival<T> rival) throws Exception {
    CyclicBarrier start = new CyclicBarrier(RIVALS);
    List<Callable<T>> calls = new ArrayList<>();
    for (int i = 0; i < RIVALS; i++) {
      int number = i;
      calls.add(
          () -> {
            start.await();
            return rival.run(number);
          });
    }
    List<T> results = new ArrayList<>();
    for (Future<T> result : threads.invokeAll(calls, PATIENCE_SECONDS, SECONDS)) {
      results.add(result.get());
    }
    return results;
  }

  private static int winners(List<Boolean> results) {
    return Collections.frequency(results, true);
  }

  private static void await(BooleanSupplier condition) throws InterruptedException {
    long deadline = System.nanoTime() + SECONDS.toNanos(PATIENCE_SECONDS);
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() > deadline) throw new AssertionError("the condition never held");
      Thread.sleep(10);
    }
  }

  private static void expect(Object wanted, Object got) {
    if (!Objects.equals(wanted, got)) throw new AssertionError(got + " is not " + wanted);
  }
}
