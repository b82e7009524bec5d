package once.spring.web;

import java.time.Duration;
import java.util.Optional;
import java.util.function.UnaryOperator;
import once.spring.Idempotent;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.util.Assert;

/** The texts of an {@link Idempotent} annotation, parsed. */
record Attributes(
    String header, Optional<Duration> lease, Optional<Duration> keep, Optional<Duration> waitFor) {
  private static final Duration MILLISECOND = Duration.ofMillis(1);
  private static final Duration CENTURY = Duration.ofDays(36_500);

  /** Throws {@link IllegalArgumentException} for a text that could not work. */
  static Attributes of(Idempotent annotation, UnaryOperator<String> placeholders) {
    String header = placeholders.apply(annotation.header());
    Assert.isTrue(header.matches("[\\w.-]*"), "its header is not the name of a header");
    return new Attributes(
        header,
        duration("lease", placeholders.apply(annotation.lease()), MILLISECOND, CENTURY),
        duration("keep", placeholders.apply(annotation.keep()), MILLISECOND, CENTURY),
        duration(
            "waitFor",
            placeholders.apply(annotation.waitFor()),
            Duration.ZERO,
            Duration.ofDays(1)));
  }

  private static Optional<Duration> duration(
      String attribute, String text, Duration least, Duration most) {
    if (text.isEmpty()) {
      return Optional.empty();
    }
    Duration duration = DurationStyle.detectAndParse(text);
    Assert.isTrue(
        duration.compareTo(least) >= 0 && duration.compareTo(most) <= 0,
        "its %s is not from %dms to %dd".formatted(attribute, least.toMillis(), most.toDays()));
    return Optional.of(duration);
  }
}
