package routes;

import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** What the route does on every side. */
@RestController
class Work {
  private final Map<Integer, byte[]> responses = new ConcurrentHashMap<>();
  private final LongAdder runs = new LongAdder();

  /** Reads the request's body, and returns as many bytes as its header {@code Respond} asks for. */
  byte[] run(HttpServletRequest request) throws IOException {
    if (request.getContentLength() > 0) {
      request.getInputStream().transferTo(OutputStream.nullOutputStream());
    }
    runs.increment();
    return responses.computeIfAbsent(request.getIntHeader("Respond"), byte[]::new);
  }

  /** It shows that no request was answered by a replay. */
  @GetMapping("/runs")
  long runs() {
    return runs.sum();
  }
}
