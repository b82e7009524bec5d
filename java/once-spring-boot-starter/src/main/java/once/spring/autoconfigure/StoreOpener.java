package once.spring.autoconfigure;

import java.nio.file.Path;
import java.util.Optional;
import once.OnceException;
import once.Options;
import once.RemoteOptions;
import once.Store;
import once.StoreEvent;
import once.spring.OnceConfigurationException;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.cloud.CloudPlatform;
import org.springframework.core.env.Environment;

/** Opens the store that the properties name, and tells the log about it. */
final class StoreOpener {
  private static final Log log = LogFactory.getLog("once");
  private static final String DEFAULT_DIR = "once-data";

  private final OnceProperties properties;
  private final Environment environment;
  private volatile boolean created;

  StoreOpener(OnceProperties properties, Environment environment) {
    this.properties = properties;
    this.environment = environment;
  }

  Store open(@Nullable StoreOverride override) {
    try {
      return Optional.ofNullable(override).flatMap(o -> o.open(options())).orElseGet(this::open);
    } catch (OnceException e) {
      throw new OnceConfigurationException(
          "once could not open its store: " + e.getMessage(), remedy(e), e);
    }
  }

  private Store open() {
    PropertyChecks.checkStore(properties);
    if (properties.getUrl() != null) {
      return connect(properties.getUrl());
    }
    if (properties.isInMemory()) {
      log.warn("The store is in memory only. After a restart, finished work can run again.");
      return Store.inMemory(options());
    }
    return share();
  }

  private Store connect(String url) {
    Store store = Store.connect(url, remoteOptions());
    log.info("Connected to the store at " + url.replaceFirst("(?s)://.*@", "://"));
    return store;
  }

  private Store share() {
    Path dir = dir();
    if (properties.getDir() == null) {
      checkDefaultLasts(dir);
    } else if (Containers.own(dir)) {
      log.warn(dir + " is not on a volume, so the store will be lost with this container");
    }
    Store store = Store.share(dir, options().withMustExist(properties.isMustExist()));
    log.info((created ? "Made a new, empty store in " : "Using the existing store in ") + dir);
    return store;
  }

  private Path dir() {
    String dir = properties.getDir();
    return (dir == null ? Path.of(DEFAULT_DIR) : Path.of(dir)).toAbsolutePath();
  }

  private void checkDefaultLasts(Path dir) {
    CloudPlatform platform = CloudPlatform.getActive(environment);
    boolean cloud = platform != null && platform != CloudPlatform.NONE;
    if (cloud || Containers.own(dir)) {
      throw new OnceConfigurationException(
          "No store is named, and the default folder %s is on %s. The next deploy would lose it, and finished work could then run again."
              .formatted(
                  dir, cloud ? "the cloud platform " + platform : "a container's own file system"),
          "Set once.dir to a folder on a persistent volume, or once.url to a server. If nothing"
              + " needs to outlast a restart, set once.in-memory=true.");
    }
  }

  private Options options() {
    Options options = Options.defaults().withOnEvent(this::log);
    if (properties.getMaxMemory() != null) {
      options = options.withMaxMemoryBytes(properties.getMaxMemory().toBytes());
    }
    if (properties.getUnknownRequestLifetime() != null) {
      options = options.withUnknownRequestLifetime(properties.getUnknownRequestLifetime());
    }
    return options;
  }

  private RemoteOptions remoteOptions() {
    OnceProperties.Remote remote = properties.getRemote();
    RemoteOptions options = RemoteOptions.defaults();
    if (properties.getUnknownRequestLifetime() != null) {
      options = options.withUnknownRequestLifetime(properties.getUnknownRequestLifetime());
    }
    if (remote.getTimeout() != null) {
      options = options.withTimeout(remote.getTimeout());
    }
    if (remote.getMaxConnections() != null) {
      options = options.withMaxConnections(remote.getMaxConnections());
    }
    if (remote.getKeyPrefix() != null) {
      options = options.withKeyPrefix(remote.getKeyPrefix());
    }
    if (remote.getTlsCaFile() != null) {
      options = options.withTlsCaFile(Path.of(remote.getTlsCaFile()));
    }
    if (remote.getTlsCertFile() != null) {
      options = options.withTlsCertFile(Path.of(remote.getTlsCertFile()));
    }
    if (remote.getTlsKeyFile() != null) {
      options = options.withTlsKeyFile(Path.of(remote.getTlsKeyFile()));
    }
    return options;
  }

  private void log(StoreEvent event) {
    switch (event.kind()) {
      case CREATED -> created = true;
      case WRITES_REFUSED -> log.error(event.message());
      case COMPACTION_FAILED -> log.warn(event.message());
      default -> log.info(event.message());
    }
  }

  private String remedy(OnceException failure) {
    if (failure.code() == OnceException.Code.UNIMPLEMENTED) {
      return "Run the application on a system that once supports.";
    }
    if (properties.getUrl() != null) {
      return "Check once.url and the properties under once.remote, and that the server is up.";
    }
    if (failure.code() == OnceException.Code.DATA_LOSS) {
      return "Run once-admin " + dir() + " check, and then salvage or restore the store.";
    }
    return properties.isMustExist() && failure.code() == OnceException.Code.NOT_FOUND
        ? "Mount the volume that has " + dir() + ". For a first start, unset once.must-exist."
        : "Check once.dir, which is " + dir() + ". Its parent must exist.";
  }
}
