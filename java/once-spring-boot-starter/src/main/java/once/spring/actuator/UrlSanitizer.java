package once.spring.actuator;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.SanitizableData;
import org.springframework.boot.actuate.endpoint.SanitizingFunction;

/**
 * Hides the store's password from {@code env} and {@code configprops}, even where they show values.
 * It goes by the value, since the URL also turns up under names such as {@code sun.java.command}.
 */
final class UrlSanitizer implements SanitizingFunction {
  private static final Pattern URL_WITH_PASSWORD =
      Pattern.compile("(?i)\\b(?:onces?|once\\+unix|rediss?)://[^:]*:(.+)@");

  /** For a variable that holds the password alone, and that {@code once.url} refers to. */
  private final @Nullable String password;

  UrlSanitizer(@Nullable String url) {
    Matcher matcher = URL_WITH_PASSWORD.matcher(url == null ? "" : url);
    password = matcher.find() ? matcher.group(1) : null;
  }

  @Override
  public SanitizableData apply(SanitizableData data) {
    String value = String.valueOf(data.getValue());
    return value.equals(password) || URL_WITH_PASSWORD.matcher(value).find()
        ? data.withSanitizedValue()
        : data;
  }
}
