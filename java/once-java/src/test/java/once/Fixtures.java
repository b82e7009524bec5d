package once;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.function.Executable;

/** What the tests share. */
final class Fixtures {
  static final Duration MINUTE = Duration.ofMinutes(1);

  private Fixtures() {}

  static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  static OnceException assertFails(OnceException.Code code, Executable call) {
    OnceException error = assertThrows(OnceException.class, call);
    assertThat(error.code()).as(error.getMessage()).isEqualTo(code);
    return error;
  }

  static void collectUntil(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      System.gc();
      Thread.sleep(20);
    }
  }

  /** Runs a class in a JVM of its own, expects it to end well, and returns all that it printed. */
  static String runJvm(Class<?> main, String... properties)
      throws IOException, InterruptedException {
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "-Xcheck:jni",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "--enable-native-access=ALL-UNNAMED"));
    command.addAll(List.of(properties));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    Process jvm = new ProcessBuilder(command).redirectErrorStream(true).start();
    try {
      assertThat(jvm.waitFor(15, TimeUnit.SECONDS)).as("the JVM ends").isTrue();
      String output = new String(jvm.getInputStream().readAllBytes(), UTF_8);
      assertThat(jvm.exitValue()).as(output).isZero();
      return output.strip();
    } finally {
      jvm.destroyForcibly();
    }
  }
}
