package example.routes;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import once.spring.Idempotent;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.servlet.mvc.method.annotation.ResponseBodyEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** Handlers whose work goes on after they have returned. */
@RestController
@RequestMapping("/test")
class Later {
  private static final Executor NEW_THREAD = task -> new Thread(task).start();

  @Idempotent
  @PostMapping("/callable")
  Callable<String> callable(@RequestHeader Probe probe) {
    return probe::run;
  }

  @Idempotent
  @PostMapping("/failed-callable")
  Callable<String> failedCallable(@RequestHeader Probe probe) {
    return () -> {
      throw new IllegalStateException(probe.run());
    };
  }

  @Idempotent
  @PostMapping("/deferred")
  DeferredResult<String> deferred(@RequestHeader Probe probe) {
    DeferredResult<String> result = new DeferredResult<>();
    NEW_THREAD.execute(() -> result.setResult(probe.run()));
    return result;
  }

  @Idempotent
  @PostMapping("/timed-out")
  DeferredResult<String> timedOut(@RequestHeader Probe probe) {
    probe.run();
    return new DeferredResult<>(1L);
  }

  @Idempotent
  @PostMapping("/future")
  CompletableFuture<String> future(@RequestHeader Probe probe) {
    return CompletableFuture.supplyAsync(probe::run, NEW_THREAD);
  }

  @Idempotent
  @PostMapping("/failed-future")
  CompletableFuture<String> failedFuture(@RequestHeader Probe probe) {
    return future(probe).thenCompose(id -> CompletableFuture.failedFuture(new IOException(id)));
  }

  @Idempotent
  @PostMapping("/stream")
  StreamingResponseBody stream(@RequestHeader Probe probe, HttpServletResponse response) {
    return out -> {
      out.write("head".getBytes(UTF_8));
      response.flushBuffer(); // Spring 7 ignores out.flush().
      out.write((" and tail " + probe.run()).getBytes(UTF_8));
    };
  }

  @Idempotent
  @PostMapping("/emitter")
  ResponseBodyEmitter emitter(@RequestHeader Probe probe) {
    ResponseBodyEmitter emitter = new ResponseBodyEmitter();
    NEW_THREAD.execute(
        () -> {
          try {
            emitter.send("head");
            emitter.send(" and tail " + probe.run());
            emitter.complete();
          } catch (IOException e) {
            emitter.completeWithError(e);
          }
        });
    return emitter;
  }
}
