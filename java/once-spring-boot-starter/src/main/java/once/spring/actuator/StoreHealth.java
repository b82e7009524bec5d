package once.spring.actuator;

import java.util.Map;
import java.util.TreeMap;
import once.Stats;
import once.Store;

/** The health of a store, in no type of Boot's. */
record StoreHealth(String status, Map<String, Object> details) {
  static StoreHealth of(Store store) {
    return store
        .health()
        .map(failure -> new StoreHealth("DOWN", Map.of("error", failure.getMessage())))
        .orElseGet(() -> new StoreHealth("UP", detailsOf(store.stats())));
  }

  /**
   * Whether the numbers of entries are real. They are all zero for {@code redis://}, and for a
   * server that does not answer.
   */
  static boolean hasFigures(Stats stats) {
    return stats.maxMemoryBytes() > 0;
  }

  private static Map<String, Object> detailsOf(Stats stats) {
    if (!hasFigures(stats)) {
      return Map.of();
    }
    Map<String, Object> details = new TreeMap<>();
    details.put("unknownRequests", stats.unknownRequests());
    details.put("memoryBytes", stats.memoryBytes());
    details.put("maxMemoryBytes", stats.maxMemoryBytes());
    stats.compactionFailure().ifPresent(e -> details.put("compactionFailure", e.getMessage()));
    return details;
  }
}
