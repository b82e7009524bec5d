package once.spring.autoconfigure;

import static java.util.stream.Collectors.joining;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import once.spring.OnceConfigurationException;
import once.spring.support.AnnotationChecks;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.util.unit.DataSize;

/** Refuses properties that are misspelt, out of range or in conflict. No message quotes a URL. */
final class PropertyChecks {
  /** The system properties of once-java. */
  private static final ConfigurationPropertyName NATIVE =
      ConfigurationPropertyName.of("once.native");

  private PropertyChecks() {}

  /**
   * Refuses a name under {@code once} that is no property. Boot's {@code ignoreUnknownFields} would
   * do so too, but its report quotes the value, which for a misspelt {@code once.url} holds a
   * password.
   */
  static void checkNames(Environment environment) {
    BindHandler strict =
        new NoUnboundElementsBindHandler(BindHandler.DEFAULT, PropertyChecks::isDeliberate);
    try {
      Binder.get(environment).bind("once", Bindable.of(OnceProperties.class), strict);
    } catch (BindException e) {
      if (!(e.getCause() instanceof UnboundConfigurationPropertiesException unbound)) {
        throw e;
      }
      String names =
          unbound.getUnboundProperties().stream()
              .filter(property -> !NATIVE.isAncestorOf(property.getName()))
              .map(PropertyChecks::nameAndOrigin)
              .collect(joining(", "));
      require(
          names.isEmpty(),
          "once has no such property: " + names + ".",
          "Correct the name. A store is named by once.dir, once.url or once.in-memory.");
    }
  }

  /** Kubernetes, for one, sets ONCE_PORT in every pod if a service is called "once". */
  private static boolean isDeliberate(ConfigurationPropertySource source) {
    return !(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource);
  }

  private static String nameAndOrigin(ConfigurationProperty property) {
    return property.getOrigin() == null
        ? property.getName().toString()
        : property.getName() + " (" + property.getOrigin() + ")";
  }

  /** Refuses values that no store could use. */
  static void checkValues(OnceProperties properties) {
    OnceProperties.Remote remote = properties.getRemote();
    checkResolved("once.token-path", properties.getTokenPath());
    checkDuration("once.token-ttl", properties.getTokenTtl());
    checkDuration("once.unknown-request-lifetime", properties.getUnknownRequestLifetime());
    checkDuration("once.http.lease", properties.getHttp().getLease());
    checkDuration("once.http.keep", properties.getHttp().getKeep());
    checkSize("once.http.max-request-size", properties.getHttp().getMaxRequestSize(), 1024);
    checkSize("once.http.max-response-size", properties.getHttp().getMaxResponseSize(), 15);
    require(
        properties.getHttp().getReplayedHeaders().stream().allMatch(AnnotationChecks::isHeaderName),
        "once.http.replayed-headers has an item that is not the name of a header.",
        "Separate the names with commas, as in X-Order,X-Total.");
    checkDuration("once.remote.timeout", remote.getTimeout());
    require(
        properties.getMaxMemory() == null || properties.getMaxMemory().toMegabytes() >= 1,
        "once.max-memory is under 1MB.",
        "Give it a unit, as in 512MB.");
    require(
        remote.getMaxConnections() == null || remote.getMaxConnections() > 0,
        "once.remote.max-connections is zero or less.",
        "Set it to 1 or more.");
    require(
        properties.getTokenPath() == null || properties.getTokenPath().startsWith("/"),
        "once.token-path does not start with a slash.",
        "Set it to a path such as /token.");
  }

  /** Refuses properties that do not name exactly one store, or that this store would ignore. */
  static void checkStore(OnceProperties properties) {
    String dir = properties.getDir();
    boolean hasUrl = properties.getUrl() != null;
    OnceProperties.Remote remote = properties.getRemote();

    List<String> stores = new ArrayList<>();
    if (dir != null) {
      stores.add("once.dir");
    }
    if (hasUrl) {
      stores.add("once.url");
    }
    if (properties.isInMemory()) {
      stores.add("once.in-memory");
    }
    require(
        stores.size() <= 1,
        String.join(" and ", stores) + " each name a store.",
        "Keep one. A profile can withdraw once.dir or once.url by setting it to nothing.");

    checkResolved("once.dir", dir);
    checkResolved("once.url", properties.getUrl());
    checkResolved("once.remote.key-prefix", remote.getKeyPrefix());
    require(
        dir == null || !dir.contains("://"),
        "once.dir is a URL.",
        "Set once.url for a server, or once.dir to the path of a folder.");
    require(
        !properties.isMustExist() || !(hasUrl || properties.isInMemory()),
        "once.must-exist is set, but the store is not a folder.",
        "Remove once.must-exist.");
    require(
        properties.getMaxMemory() == null || !hasUrl,
        "once.max-memory is set, but the store is on a server.",
        "Remove once.max-memory, and set the limit on the server.");
    boolean hasRemoteSettings =
        remote.getTimeout() != null
            || remote.getMaxConnections() != null
            || remote.getKeyPrefix() != null
            || remote.getTlsCaFile() != null
            || remote.getTlsCertFile() != null
            || remote.getTlsKeyFile() != null;
    require(
        hasUrl || !hasRemoteSettings,
        "A property under once.remote is set, but once.url is not.",
        "Set once.url, or remove the properties under once.remote.");
  }

  /** Boot leaves a placeholder as it is if it has no value, and it would become a folder's name. */
  private static void checkResolved(String name, @Nullable String value) {
    require(
        value == null || !value.contains("${"),
        name + " has a ${placeholder} with no value.",
        "Set the property or the environment variable that it names.");
  }

  private static void checkDuration(String name, @Nullable Duration value) {
    require(
        value == null || value.compareTo(Duration.ofMillis(1)) >= 0,
        name + " is under a millisecond.",
        "Set it to a duration such as 30s, 5m or 7d.");
    require(
        value == null || value.compareTo(AnnotationChecks.LONGEST) <= 0,
        name + " is over " + AnnotationChecks.LONGEST.toDays() + " days.",
        "Set it to a shorter duration.");
  }

  private static void checkSize(String name, DataSize value, int mostMegabytes) {
    require(
        !value.isNegative() && value.compareTo(DataSize.ofMegabytes(mostMegabytes)) <= 0,
        name + " is negative or over " + mostMegabytes + "MB.",
        "Set it to a size such as 2MB.");
  }

  private static void require(boolean condition, String problem, String action) {
    if (!condition) {
      throw new OnceConfigurationException(problem, action);
    }
  }
}
