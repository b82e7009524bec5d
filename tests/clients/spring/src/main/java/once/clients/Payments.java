package once.clients;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Counts the charges for each order, and does nothing to prevent a second. */
@RestController
class Payments {
  private final Map<String, Integer> charges = new ConcurrentHashMap<>();

  void charge(String order) {
    charges.merge(order, 1, Integer::sum);
  }

  @GetMapping("/payments")
  int count(@RequestParam String order) {
    return charges.getOrDefault(order, 0);
  }
}
