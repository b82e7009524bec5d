package once.spring.autoconfigure;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import once.spring.RunOnce;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** Runs an application in a process of its own, with none of the starter's optional libraries. */
class PlainApplicationTest {
  /** The test jars stay, to show that having them does not turn the test store on. */
  private static final Pattern KEPT =
      Pattern.compile(
          "classes|once-.*|(logback|slf4j|commons-logging|jspecify|micrometer-(commons|observation)"
              + "|spring-(boot(-autoconfigure|-test)?|aop|beans|context|core|expression|jcl|test))"
              + "(-classic|-core|-api)?-\\d.*|test-classes");

  @TempDir Path folder;

  @EnableAutoConfiguration
  static class Application {
    @RunOnce(key = "#order")
    long ship(String order) {
      return ProcessHandle.current().pid();
    }

    public static void main(String[] arguments) {
      long pid =
          SpringApplication.run(Application.class, arguments).getBean(Application.class).ship("7");
      System.out.println(pid == ProcessHandle.current().pid() ? "shipped" : "skipped");
    }
  }

  @Test
  void remembersThroughARestartInTheDefaultFolder() throws Exception {
    assumeFalse(Containers.own(folder), "the default folder is refused in a container");
    Path store = folder.toRealPath().resolve("once-data");
    assertThat(run()).contains("Made a new, empty store in " + store, "shipped");
    assertThat(run()).contains("Using the existing store in " + store, "skipped");
  }

  @Test
  void reportsAMisspeltPropertyWithoutItsValue() throws Exception {
    assertThat(run("--once.uri=once://:hunter2@127.0.0.1:1"))
        .contains("APPLICATION FAILED TO START", "once has no such property: once.uri")
        .doesNotContain("hunter2", "shipped");
    assertThat(folder).isEmptyDirectory();
  }

  private String run(String... arguments) throws Exception {
    String classPath =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(entry -> KEPT.matcher(new File(entry).getName()).matches())
            .collect(joining(File.pathSeparator));
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classPath));
    command.addAll(List.of("-Dspring.main.cloud-platform=none", "-Dlogging.level.once=info"));
    command.add(Application.class.getName());
    command.addAll(List.of(arguments));
    Process process =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    process.waitFor();
    return output;
  }
}
