package example.routes;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;

/** The handler's side of probe.py. The request's header {@code Probe} has the name. */
public record Probe(String name) {
  private static final Path FOLDER = Path.of(System.getenv("PROBES"));

  /** Notes that a step was reached, and waits for as long as the test holds it. */
  void reach(String step) {
    try {
      Files.writeString(FOLDER.resolve(name), step + "\n", CREATE, APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    while (Files.exists(FOLDER.resolve(name + "." + step))) {
      LockSupport.parkNanos(2_000_000);
    }
  }

  /** Stands for a handler's work. No two runs return the same text. */
  String run() {
    reach("ran");
    return UUID.randomUUID().toString();
  }
}
