package once.spring.autoconfigure;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.util.StringUtils;
import org.springframework.util.unit.DataSize;

/**
 * The {@code once.*} properties. An empty text counts as unset, so that a profile can withdraw a
 * setting. The comments on the fields become the editor's help, so they are plain text.
 */
@ConfigurationProperties("once")
public class OnceProperties {
  /**
   * Folder of the store, which the instances on one host may share. If no store is named, it is
   * ./once-data, except in a container or on a cloud platform.
   */
  private @Nullable String dir;

  /**
   * URL of a server that has the store, in place of a folder: once://, onces://, once+unix://,
   * redis:// or rediss://.
   */
  private @Nullable String url;

  /** Whether to keep the store in memory only, so that a restart forgets it. */
  private boolean inMemory;

  /** Whether to refuse to start if the folder holds no store, rather than start empty. */
  private boolean mustExist;

  /**
   * Most memory that entries may take, outside the Java heap. A full store refuses new entries. By
   * default it is 75% of the memory of the machine or the container.
   */
  private @Nullable DataSize maxMemory;

  /**
   * How long a request may stay unknown before it is forgotten, and so may run again. By default it
   * stays until someone resolves it.
   */
  private @Nullable Duration unknownRequestLifetime;

  /** Path of a GET route that gives the caller a token, for the header idempotentToken. */
  private @Nullable String tokenPath;

  /** How long an issued token lasts. */
  private Duration tokenTtl = Duration.ofMinutes(30);

  private final Http http = new Http();
  private final Remote remote = new Remote();

  public @Nullable String getDir() {
    return dir;
  }

  public void setDir(@Nullable String dir) {
    this.dir = unlessEmpty(dir);
  }

  public @Nullable String getUrl() {
    return url;
  }

  public void setUrl(@Nullable String url) {
    this.url = unlessEmpty(url);
  }

  public boolean isInMemory() {
    return inMemory;
  }

  public void setInMemory(boolean inMemory) {
    this.inMemory = inMemory;
  }

  public boolean isMustExist() {
    return mustExist;
  }

  public void setMustExist(boolean mustExist) {
    this.mustExist = mustExist;
  }

  public @Nullable DataSize getMaxMemory() {
    return maxMemory;
  }

  public void setMaxMemory(@Nullable DataSize maxMemory) {
    this.maxMemory = maxMemory;
  }

  public @Nullable Duration getUnknownRequestLifetime() {
    return unknownRequestLifetime;
  }

  public void setUnknownRequestLifetime(@Nullable Duration unknownRequestLifetime) {
    this.unknownRequestLifetime = unknownRequestLifetime;
  }

  public @Nullable String getTokenPath() {
    return tokenPath;
  }

  public void setTokenPath(@Nullable String tokenPath) {
    this.tokenPath = unlessEmpty(tokenPath);
  }

  public Duration getTokenTtl() {
    return tokenTtl;
  }

  public void setTokenTtl(Duration tokenTtl) {
    this.tokenTtl = tokenTtl;
  }

  public Http getHttp() {
    return http;
  }

  public Remote getRemote() {
    return remote;
  }

  private static @Nullable String unlessEmpty(@Nullable String text) {
    return StringUtils.hasText(text) ? text : null;
  }

  /** The settings of the handlers that are {@code @Idempotent}. */
  public static class Http {
    /** How soon a request becomes unknown if this process dies. It does not limit a handler. */
    private Duration lease = Duration.ofSeconds(30);

    /** How long retries get the first response. After that, the same key runs again. */
    private Duration keep = Duration.ofHours(24);

    /** Longest request body, which is held in memory. A longer one is refused with 413. */
    private DataSize maxRequestSize = DataSize.ofMegabytes(16);

    /** Longest response body that is kept. A longer one is sent, and replays with no body. */
    private DataSize maxResponseSize = DataSize.ofMegabytes(1);

    /** Headers that a replay repeats, besides the usual ones such as Location and ETag. */
    private List<String> replayedHeaders = List.of();

    public Duration getLease() {
      return lease;
    }

    public void setLease(Duration lease) {
      this.lease = lease;
    }

    public Duration getKeep() {
      return keep;
    }

    public void setKeep(Duration keep) {
      this.keep = keep;
    }

    public DataSize getMaxRequestSize() {
      return maxRequestSize;
    }

    public void setMaxRequestSize(DataSize maxRequestSize) {
      this.maxRequestSize = maxRequestSize;
    }

    public DataSize getMaxResponseSize() {
      return maxResponseSize;
    }

    public void setMaxResponseSize(DataSize maxResponseSize) {
      this.maxResponseSize = maxResponseSize;
    }

    public List<String> getReplayedHeaders() {
      return replayedHeaders;
    }

    public void setReplayedHeaders(List<String> replayedHeaders) {
      this.replayedHeaders = replayedHeaders;
    }
  }

  /** The settings of a store that {@code once.url} names. */
  public static class Remote {
    /** How long to wait for a connection or a reply. */
    private @Nullable Duration timeout;

    /** Most connections to each server. */
    private @Nullable Integer maxConnections;

    /** Start of the name of every key, for redis:// and rediss:// only. */
    private @Nullable String keyPrefix;

    /** PEM file of the authorities to trust in place of the system's. */
    private @Nullable String tlsCaFile;

    /** PEM file of this client's certificate, if the server asks for one. */
    private @Nullable String tlsCertFile;

    /** PEM file of this client's private key. */
    private @Nullable String tlsKeyFile;

    public @Nullable Duration getTimeout() {
      return timeout;
    }

    public void setTimeout(@Nullable Duration timeout) {
      this.timeout = timeout;
    }

    public @Nullable Integer getMaxConnections() {
      return maxConnections;
    }

    public void setMaxConnections(@Nullable Integer maxConnections) {
      this.maxConnections = maxConnections;
    }

    public @Nullable String getKeyPrefix() {
      return keyPrefix;
    }

    public void setKeyPrefix(@Nullable String keyPrefix) {
      this.keyPrefix = unlessEmpty(keyPrefix);
    }

    public @Nullable String getTlsCaFile() {
      return tlsCaFile;
    }

    public void setTlsCaFile(@Nullable String tlsCaFile) {
      this.tlsCaFile = unlessEmpty(tlsCaFile);
    }

    public @Nullable String getTlsCertFile() {
      return tlsCertFile;
    }

    public void setTlsCertFile(@Nullable String tlsCertFile) {
      this.tlsCertFile = unlessEmpty(tlsCertFile);
    }

    public @Nullable String getTlsKeyFile() {
      return tlsKeyFile;
    }

    public void setTlsKeyFile(@Nullable String tlsKeyFile) {
      this.tlsKeyFile = unlessEmpty(tlsKeyFile);
    }
  }
}
