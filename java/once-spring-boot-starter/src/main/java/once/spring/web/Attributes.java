package once.spring.web;

import java.time.Duration;
import java.util.Optional;
import java.util.function.UnaryOperator;
import once.spring.Idempotent;
import once.spring.support.AnnotationChecks;
import org.springframework.util.Assert;

/** The texts of an {@link Idempotent} annotation, parsed. */
record Attributes(
    String header, Optional<Duration> lease, Optional<Duration> keep, Optional<Duration> waitFor) {

  /** Throws {@link IllegalArgumentException} for a text that could not work. */
  static Attributes of(Idempotent annotation, UnaryOperator<String> placeholders) {
    String header = placeholders.apply(annotation.header());
    Assert.isTrue(
        header.isEmpty() || AnnotationChecks.isHeaderName(header),
        "its header is not the name of a header");
    return new Attributes(
        header,
        given(placeholders.apply(annotation.lease()))
            .map(text -> AnnotationChecks.lifetime("lease", text)),
        given(placeholders.apply(annotation.keep()))
            .map(text -> AnnotationChecks.lifetime("keep", text)),
        given(placeholders.apply(annotation.waitFor())).map(AnnotationChecks::waitFor));
  }

  private static Optional<String> given(String text) {
    return text.isEmpty() ? Optional.empty() : Optional.of(text);
  }
}
