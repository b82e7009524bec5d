package routes;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import once.spring.web.CallerResolver;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/**
 * Starts an application for each argument, which has a side and its flags, one a line. The
 * applications share a JVM, so every side runs the same compiled Tomcat and Spring. Only the side
 * "once" has the starter's beans and filter.
 */
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    for (String argument : args) {
      List<String> flags = new ArrayList<>(List.of(argument.split("\n")));
      Class<?> side =
          switch (flags.remove(0)) {
            case "unguarded" -> Sides.Unguarded.class;
            case "redis" -> Sides.BehindRedis.class;
            case "once" -> Sides.BehindOnce.class;
            default -> throw new IllegalArgumentException(argument);
          };
      if (side != Sides.BehindOnce.class) {
        flags.add("--spring.autoconfigure.exclude=" + starterConfigurations());
      }
      SpringApplication.run(new Class<?>[] {Common.class, side}, flags.toArray(String[]::new));
    }
  }

  private static String starterConfigurations() {
    return ImportCandidates.load(AutoConfiguration.class, null).getCandidates().stream()
        .filter(name -> name.startsWith("once."))
        .collect(Collectors.joining(","));
  }

  @EnableAutoConfiguration
  @Import(Work.class)
  @RestController
  static class Common {
    @Bean
    CallerResolver caller() {
      return request -> Sides.CALLER;
    }

    /** The bytes of heap that are still in use after a collection. */
    @GetMapping("/heap")
    long heap() {
      System.gc();
      return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
  }
}
