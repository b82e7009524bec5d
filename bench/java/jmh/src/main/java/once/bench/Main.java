package once.bench;

import java.io.IOException;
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

/**
 * Runs JMH with its usual arguments, and prints medians. It exits with 1 if a target is missed, and
 * with 2 if a benchmark could not run.
 */
public final class Main {
  // In bytes for each live token. One reference would take four.
  private static final double MOST_HEAP = 0.1;

  /** The median time of {@link Consume} on each side. */
  private final Map<String, Double> consumeNanos = new HashMap<>();

  private double heapPerToken;
  private boolean missed;

  private Main() {}

  public static void main(String[] arguments) {
    var main = new Main();
    try {
      main.run(new CommandLineOptions(arguments));
    } catch (CommandLineOptionException | IOException | RunnerException | RuntimeException e) {
      e.printStackTrace();
      System.exit(2);
    }
    System.exit(main.missed ? 1 : 0);
  }

  private void run(CommandLineOptions given) throws IOException, RunnerException {
    if (given.shouldHelp()) {
      given.showHelp();
      return;
    }
    if (given.shouldList()) {
      new Runner(given).list();
      return;
    }
    var options =
        new OptionsBuilder()
            .parent(given)
            .shouldFailOnError(true)
            .verbosity(given.verbosity().orElse(VerboseMode.SILENT));
    System.out.printf("Java %s; the figures come at the end.%n", Runtime.version());
    new Runner(options.build()).run().forEach(this::print);
    if (consumeNanos.containsKey("once")) {
      compare("ConcurrentHashMap", 2);
      compare("Caffeine", 4);
      judge(
          "once keeps %.2f bytes of Java heap a token; the target is none".formatted(heapPerToken),
          heapPerToken <= MOST_HEAP);
    }
  }

  private void print(RunResult run) {
    var name = new StringBuilder(run.getParams().getBenchmark().replace("once.bench.", ""));
    for (String key : run.getParams().getParamsKeys()) {
      name.append(' ').append(run.getParams().getParam(key));
    }
    Result<?> result = run.getPrimaryResult();
    System.out.printf("%-40s %12.0f %s", name, median(result), result.getScoreUnit());
    Result<?> heap = run.getSecondaryResults().get("bytesPerToken");
    if (heap != null) {
      System.out.printf(" %6.1f bytes of heap a token", median(heap));
      String side = run.getParams().getParam("side");
      consumeNanos.put(side, median(result));
      if (side.equals("once")) {
        heapPerToken = median(heap);
      }
    }
    System.out.println();
  }

  private void compare(String peer, int target) {
    if (consumeNanos.containsKey(peer)) {
      double ratio = consumeNanos.get(peer) / consumeNanos.get("once");
      judge("once is %.2fx %s; the target is %dx".formatted(ratio, peer, target), ratio >= target);
    }
  }

  private void judge(String finding, boolean met) {
    System.out.println(finding + (met ? ": met" : ": MISSED"));
    missed |= !met;
  }

  private static double median(Result<?> result) {
    return result.getStatistics().getPercentile(50);
  }
}
