package once.spring.runonce;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import once.spring.RunOnce;
import org.springframework.scheduling.annotation.Async;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.transaction.annotation.Transactional;

/** Guarded methods of each shape. Each runs the body that a test hands it. */
class Work {
  record Event(Object id) {}

  static class Declined extends Exception {
    private static final long serialVersionUID = 1;
  }

  @RunOnce(key = "#event.id")
  void handle(Event event, Runnable body) {
    body.run();
  }

  @RunOnce(key = "'order:' + #event.id")
  void joined(Event event, Runnable body) {
    body.run();
  }

  @RunOnce(name = "text", key = "#p0", keep = "${text.keep:1h}", nothingHappened = Declined.class)
  String text(String key, Callable<String> body) throws Exception {
    return body.call();
  }

  @RunOnce(name = "number", key = "#key")
  long number(String key, Supplier<Long> body) {
    return body.get();
  }

  @RunOnce(key = "#key")
  Thread.State constant(String key, Supplier<Thread.State> body) {
    return body.get();
  }

  @RunOnce(name = "future", key = "#key", nothingHappened = Declined.class)
  CompletableFuture<Integer> future(String key, Supplier<CompletableFuture<Integer>> body) {
    return body.get();
  }

  @RunOnce(key = "#key", waitFor = "20s")
  CompletableFuture<Integer> patient(String key, Supplier<CompletableFuture<Integer>> body) {
    return body.get();
  }

  @Async
  @RunOnce(key = "#key")
  CompletableFuture<String> async(String key, Supplier<String> body) {
    return CompletableFuture.completedFuture(body.get());
  }

  @Transactional
  @RunOnce(name = "transactional", key = "#key")
  void transactional(String key, Runnable body) {
    body.run();
  }

  @Transactional
  @RunOnce(name = "atomic", key = "#key", nothingHappened = RuntimeException.class)
  void atomic(String key, Runnable body) {
    body.run();
  }

  @PreAuthorize("#p1")
  @RunOnce(key = "#key")
  void secured(String key, boolean allowed, Runnable body) {
    body.run();
  }
}
