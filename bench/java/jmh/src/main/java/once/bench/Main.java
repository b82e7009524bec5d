package once.bench;

import java.util.HashMap;
import java.util.Map;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.CommandLineOptionException;
import org.openjdk.jmh.runner.options.CommandLineOptions;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs JMH with its usual arguments, and prints medians. It exits with 1 if a target is missed. */
public final class Main {
  private static final Map<String, Double> TARGETS =
      Map.of("ConcurrentHashMap", 2.0, "Caffeine", 4.0);

  private Main() {}

  public static void main(String[] arguments) throws CommandLineOptionException {
    var given = new CommandLineOptions(arguments);
    var options =
        new OptionsBuilder()
            .parent(given)
            .shouldFailOnError(true)
            .verbosity(given.verbosity().orElse(VerboseMode.SILENT));
    var consume = new HashMap<String, Double>();
    try {
      for (RunResult run : new Runner(options.build()).run()) {
        double nanos = print(run);
        consume.put(run.getParams().getParam("side"), nanos);
      }
    } catch (RunnerException e) {
      e.printStackTrace();
      System.exit(2);
    }
    boolean missed = false;
    for (var target : TARGETS.entrySet()) {
      if (consume.containsKey("once") && consume.containsKey(target.getKey())) {
        double ratio = consume.get(target.getKey()) / consume.get("once");
        System.out.printf(
            "once is %.2fx %s; the target is %.0fx%n", ratio, target.getKey(), target.getValue());
        missed |= ratio < target.getValue();
      }
    }
    System.exit(missed ? 1 : 0);
  }

  private static double print(RunResult run) {
    var name = new StringBuilder(run.getParams().getBenchmark().replace("once.bench.", ""));
    run.getParams()
        .getParamsKeys()
        .forEach(key -> name.append(' ').append(run.getParams().getParam(key)));
    double nanos = median(run.getPrimaryResult());
    System.out.printf("%-40s %12.0f ns", name, nanos);
    Result<?> heap = run.getSecondaryResults().get("bytesPerToken");
    System.out.printf(
        heap == null ? "%n" : " %6.1f bytes of heap a token%n", heap == null ? 0 : median(heap));
    return nanos;
  }

  private static double median(Result<?> result) {
    return result.getStatistics().getPercentile(50);
  }
}
