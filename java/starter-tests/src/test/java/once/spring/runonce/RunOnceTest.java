package once.spring.runonce;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import once.RequestInfo;
import once.Requests;
import once.spring.Resolution;
import once.spring.RunOnce;
import once.spring.RunOnceException;
import once.spring.RunOnceException.Reason;
import once.spring.UnknownRequestResolver;
import once.spring.autoconfigure.OnceAutoConfiguration;
import once.spring.runonce.Work.Declined;
import once.spring.runonce.Work.Event;
import once.testing.TestStore;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.NONE)
class RunOnceTest {
  private static final Map<String, Resolution> verdicts = new ConcurrentHashMap<>();

  @Configuration(proxyBeanMethods = false)
  @EnableAsync
  @EnableMethodSecurity
  @EnableTransactionManagement
  @Import(Work.class)
  @ImportAutoConfiguration({OnceAutoConfiguration.class, RunOnceAutoConfiguration.class})
  static class Application {
    @Bean
    PlatformTransactionManager transactionManager() {
      return new DataSourceTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:"));
    }

    @Bean
    UnknownRequestResolver resolver() {
      return request ->
          verdicts.getOrDefault(request.operation() + request.key(), Resolution.stillUnknown());
    }
  }

  @Autowired Work work;
  @Autowired TestStore store;
  @Autowired Requests requests;
  @Autowired PlatformTransactionManager transactions;

  private final String key = UUID.randomUUID().toString();
  private final AtomicInteger runs = new AtomicInteger();
  private final Runnable count = runs::incrementAndGet;

  @Test
  void skipsADuplicateAndRunsAnotherKey() {
    work.handle(new Event(key), count);
    work.handle(new Event(key), count);
    assertThat(runs).hasValue(1);
    work.handle(new Event(key + "2"), count);
    work.joined(new Event(key), count);
    assertThat(runs).hasValue(3);
  }

  @Test
  void storesNamesAndKeysThatALaterDeployWillMakeToo() {
    Map.of(7001L, "7001", Thread.State.NEW, "NEW", LocalDate.of(2027, 1, 4), "2027-01-04")
        .forEach(
            (id, text) -> {
              work.handle(new Event(id), count);
              work.joined(new Event(id), count);
              String name = "once.spring.runonce.Work.";
              assertThat(state(name + "handle", text)).isEqualTo(RequestInfo.State.DONE);
              assertThat(state(name + "joined", "order:" + text)).isEqualTo(RequestInfo.State.DONE);
            });
  }

  @Test
  void refusesAKeyThatIsMissingOrWouldNotLast() {
    for (Object id : Arrays.asList(null, "", " ", new Object(), new byte[1], "k".repeat(5000))) {
      assertRefused(Reason.BAD_KEY, () -> work.handle(new Event(id), count));
      assertRefused(Reason.BAD_KEY, () -> work.joined(new Event(id), count));
    }
    assertRefused(Reason.BAD_KEY, () -> work.handle(null, count));
    assertThat(runs).hasValue(0);
  }

  @Test
  void givesADuplicateTheFirstResult() throws Exception {
    for (String first : Arrays.asList("paid \uD83D\uDCB3\0", "", null)) {
      assertThat(work.text(key + first, () -> first)).isEqualTo(first);
      assertThat(work.text(key + first, () -> "second")).isEqualTo(first);
    }
    work.number(key, () -> -7L);
    assertThat(work.number(key, () -> 8L)).isEqualTo(-7);
    work.constant(key, () -> Thread.State.BLOCKED);
    assertThat(work.constant(key, () -> Thread.State.NEW)).isEqualTo(Thread.State.BLOCKED);
  }

  @Test
  void runsAgainOnlyAfterTheKeep() throws Exception {
    work.text(key, () -> "first");
    store.advance(Duration.ofMinutes(59));
    assertThat(work.text(key, () -> "second")).isEqualTo("first");
    store.advance(Duration.ofMinutes(2));
    assertThat(work.text(key, () -> "third")).isEqualTo("third");
  }

  @Test
  void refusesADuplicateOfARunningCall() {
    Event event = new Event(key);
    work.handle(event, () -> assertRefused(Reason.RUNNING, () -> work.handle(event, count)));
    assertThat(runs).hasValue(0);
  }

  @Test
  void freesTheKeyAfterAListedException() throws Exception {
    assertThatThrownBy(() -> work.text(key, () -> fail(new Declined())))
        .isInstanceOf(Declined.class);
    assertThat(work.text(key, () -> "second")).isEqualTo("second");
  }

  @Test
  void leavesTheCallUnknownAfterAnyOtherExceptionUntilItIsResolved() throws Exception {
    assertThatThrownBy(() -> work.text(key, () -> fail(new Exception("timeout"))))
        .hasMessage("timeout");
    assertRefused(Reason.UNKNOWN, () -> work.text(key, () -> "second"));
    verdicts.put("text" + key, Resolution.nothingHappened());
    assertThat(work.text(key, () -> "third")).isEqualTo("third");
  }

  @Test
  void givesTheResolversResultButNeverMakesOneUp() {
    for (String each : List.of(key, key + "2")) {
      assertThatThrownBy(() -> work.number(each, () -> fail(new IllegalStateException())))
          .isInstanceOf(IllegalStateException.class);
    }
    verdicts.put("number" + key, Resolution.done("42"));
    verdicts.put("number" + key + "2", Resolution.done());
    assertThat(work.number(key, () -> 1L)).isEqualTo(42);
    assertRefused(Reason.RESULT_LOST, () -> work.number(key + "2", () -> 1L));
  }

  @Test
  void doesNotRunWhileTheStoreFails() {
    store.fail();
    try {
      assertRefused(Reason.UNAVAILABLE, () -> work.handle(new Event(key), count));
    } finally {
      store.heal();
    }
    assertThat(runs).hasValue(0);
  }

  @Test
  void returnsTheResultAndDoesNotRunAgainIfTheCompletionIsLost() throws Exception {
    try {
      Callable<String> body =
          () -> {
            store.fail();
            return "paid";
          };
      assertThat(work.text(key, body)).isEqualTo("paid");
    } finally {
      store.heal();
    }
    assertThatThrownBy(() -> work.text(key, () -> "second")).isInstanceOf(RunOnceException.class);
  }

  @Test
  void runsUntilItsFutureCompletes() {
    CompletableFuture<Integer> pending = new CompletableFuture<>();
    CompletableFuture<Integer> first = work.future(key, () -> pending);
    assertRefused(Reason.RUNNING, work.future(key, () -> completedFuture(2)));
    pending.complete(1);
    assertThat(first.join()).isEqualTo(1);
    assertThat(work.future(key, () -> completedFuture(2)).join()).isEqualTo(1);
  }

  @Test
  void recordsTheResultEvenIfTheCallerCancels() {
    CompletableFuture<Integer> pending = new CompletableFuture<>();
    work.future(key, () -> pending).cancel(true);
    pending.complete(1);
    assertThat(work.future(key, () -> completedFuture(2)).join()).isEqualTo(1);
  }

  @Test
  void treatsAFailedFutureAsAnException() {
    CompletableFuture<Integer> declined = CompletableFuture.failedFuture(new Declined());
    assertThatThrownBy(work.future(key, () -> declined.thenApply(n -> n))::join)
        .hasCauseInstanceOf(Declined.class);
    assertThatThrownBy(work.future(key, () -> CompletableFuture.failedFuture(new Error()))::join)
        .hasCauseInstanceOf(Error.class);
    assertRefused(Reason.UNKNOWN, work.future(key, () -> completedFuture(2)));
  }

  @Test
  void letsADuplicateWaitForTheResult() {
    CompletableFuture<Integer> pending = new CompletableFuture<>();
    work.patient(key, () -> pending);
    CompletableFuture<Integer> duplicate =
        CompletableFuture.supplyAsync(() -> work.patient(key, () -> completedFuture(2)).join());
    pending.completeOnTimeout(1, 100, TimeUnit.MILLISECONDS);
    assertThat(duplicate.join()).isEqualTo(1);
  }

  @Test
  void guardsAnAsyncMethodOnItsExecutor() {
    String thread = work.async(key, () -> Thread.currentThread().getName()).join();
    assertThat(thread).isNotEqualTo(Thread.currentThread().getName());
    assertThat(work.async(key, () -> "second").join()).isEqualTo(thread);
  }

  @Test
  void takesNoKeyForADeniedCallAndDeniesADuplicate() {
    ThrowingCallable denied = () -> work.secured(key, false, count);
    assertThatThrownBy(denied).isInstanceOf(AccessDeniedException.class);
    work.secured(key, true, count);
    assertThatThrownBy(denied).isInstanceOf(AccessDeniedException.class);
    assertThat(runs).hasValue(1);
  }

  @Test
  void completesOnlyAfterItsOwnCommit() {
    TransactionSynchronization observer =
        new TransactionSynchronization() {
          @Override
          public void afterCommit() {
            assertThat(state("transactional", key)).isEqualTo(RequestInfo.State.RUNNING);
            count.run();
          }
        };
    work.transactional(
        key, () -> TransactionSynchronizationManager.registerSynchronization(observer));
    assertThat(runs).hasValue(1);
    assertThat(state("transactional", key)).isEqualTo(RequestInfo.State.DONE);
  }

  @Test
  void doesNotTakeTheExceptionOfACommitForAListedOne() {
    assertUnknownAfterFailedCommit(work::atomic);
  }

  @Test
  void norDoesABeanInACircularReference() {
    new ApplicationContextRunner()
        .withAllowCircularReferences(true)
        .withPropertyValues("once.in-memory=true")
        .withUserConfiguration(Application.class, Circular.class)
        .run(context -> assertUnknownAfterFailedCommit(context.getBean(Circular.class)::atomic));
  }

  static class Circular {
    @Autowired Circular self;

    @Transactional
    @RunOnce(key = "#key", nothingHappened = RuntimeException.class)
    void atomic(String key, Runnable body) {
      body.run();
    }
  }

  private void assertUnknownAfterFailedCommit(BiConsumer<String, Runnable> atomic) {
    TransactionSynchronization failing =
        new TransactionSynchronization() {
          @Override
          public void afterCommit() {
            throw new IllegalStateException("the mail server is down");
          }
        };
    Runnable committed = () -> TransactionSynchronizationManager.registerSynchronization(failing);
    assertThatThrownBy(() -> atomic.accept(key, () -> fail(new IllegalStateException("declined"))))
        .hasMessage("declined");
    assertThatThrownBy(() -> atomic.accept(key, committed)).hasMessage("the mail server is down");
    assertRefused(Reason.UNKNOWN, () -> atomic.accept(key, count));
  }

  @Test
  void waitsForTheCallersCommitAndSkipsADuplicateInTheSameTransaction() {
    new TransactionTemplate(transactions)
        .executeWithoutResult(
            status -> {
              work.transactional(key, count);
              work.transactional(key, count);
              assertThat(work.number(key, () -> 1L) + work.number(key, () -> 5L)).isEqualTo(2);
              assertThat(state("transactional", key)).isEqualTo(RequestInfo.State.RUNNING);
            });
    assertThat(runs).hasValue(1);
    assertThat(state("transactional", key)).isEqualTo(RequestInfo.State.DONE);
  }

  @Test
  void becomesUnknownIfTheCallerRollsBack() {
    new TransactionTemplate(transactions)
        .executeWithoutResult(
            status -> {
              work.transactional(key, count);
              assertThat(work.future(key, () -> completedFuture(1)).join()).isEqualTo(1);
              status.setRollbackOnly();
            });
    assertThat(state("transactional", key)).isEqualTo(RequestInfo.State.UNKNOWN);
    assertThat(state("future", key)).isEqualTo(RequestInfo.State.UNKNOWN);
  }

  @Test
  void becomesUnknownOnlyIfItCameAfterTheSavepointThatIsRolledBack() {
    new TransactionTemplate(transactions)
        .executeWithoutResult(
            status -> {
              work.transactional(key, count);
              Object savepoint = status.createSavepoint();
              work.transactional(key + "2", count);
              status.rollbackToSavepoint(savepoint);
            });
    assertThat(state("transactional", key)).isEqualTo(RequestInfo.State.DONE);
    assertThat(state("transactional", key + "2")).isEqualTo(RequestInfo.State.UNKNOWN);
  }

  @Test
  void completesWhenCalledAfterACommit() {
    TransactionSynchronization listener =
        new TransactionSynchronization() {
          @Override
          public void afterCommit() {
            work.number(key, () -> 1L);
          }

          @Override
          public void afterCompletion(int status) {
            work.number(key + "2", () -> 1L);
          }
        };
    new TransactionTemplate(transactions)
        .executeWithoutResult(
            status -> TransactionSynchronizationManager.registerSynchronization(listener));
    assertThat(state("number", key)).isEqualTo(RequestInfo.State.DONE);
    assertThat(state("number", key + "2")).isEqualTo(RequestInfo.State.DONE);
  }

  private RequestInfo.State state(String name, String key) {
    return requests.inspect("@RunOnce:" + name, key).orElseThrow().state();
  }

  private static <T, E extends Exception> T fail(E failure) throws E {
    throw failure;
  }

  private static void assertRefused(Reason reason, ThrowingCallable call) {
    assertThatExceptionOfType(RunOnceException.class)
        .isThrownBy(call)
        .returns(reason, RunOnceException::reason);
  }

  private static void assertRefused(Reason reason, CompletableFuture<?> future) {
    assertRefused(reason, () -> fail((Exception) future.handle((value, e) -> e).join()));
  }
}
