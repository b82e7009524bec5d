package once.internal;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import once.OnceException;
import org.jspecify.annotations.Nullable;

/** Loads the native library that the jar carries. */
final class Library {
  private static final String FOLDER_PROPERTY = "once.native.tmpdir";
  private static final String FILE_PROPERTY = "once.native.library";
  private static final String ELSEWHERE =
      "Run the application on Linux with glibc, as in a container based on Debian 12 or Ubuntu"
          + " 24.04, or use once-server through a Redis client.";

  private static volatile boolean loaded;

  private Library() {}

  /** Loads the library unless that is done. A failure is reported anew by each call. */
  static void load() {
    if (!loaded) {
      loadOnce();
    }
  }

  private static synchronized void loadOnce() {
    if (loaded) {
      return;
    }
    String file = System.getProperty(FILE_PROPERTY);
    if (file == null) {
      linkCopy(System.getProperty("os.name"), System.getProperty("os.arch"));
    } else if (Files.isRegularFile(Path.of(file))) {
      link(Path.of(file));
    } else {
      throw failure("-D" + FILE_PROPERTY + " names " + file + ", which is not a file.", null);
    }
    Native.prepare(Call.class);
    loaded = true;
  }

  // A JVM gives a file to only one class loader, so each loader makes a copy of its own.
  private static void linkCopy(String system, String processor) {
    String platform = system.toLowerCase(Locale.ROOT) + "-" + processor.replace("amd64", "x86_64");
    Path folder =
        Path.of(System.getProperty(FOLDER_PROPERTY, System.getProperty("java.io.tmpdir")));
    try (InputStream library = Library.class.getResourceAsStream(platform + "/libonce.so")) {
      if (library == null) {
        throw failure(
            "this jar has none for "
                + platform
                + ". "
                + (system.equals("Linux")
                    ? "Build the jar on such a machine, with ./dev install-java."
                    : ELSEWHERE),
            null);
      }
      Path copy = Files.createTempFile(folder, "libonce-", ".so");
      try {
        // Writing into the file, and not replacing it, keeps it private to this user.
        try (var out = Files.newOutputStream(copy)) {
          library.transferTo(out);
        }
        link(copy);
      } finally {
        Files.delete(copy);
      }
    } catch (IOException e) {
      throw failure(
          "it could not be copied to "
              + folder
              + " ("
              + e
              + "). Name a writable folder with -D"
              + FOLDER_PROPERTY
              + "=FOLDER.",
          e);
    }
  }

  @SuppressWarnings("restricted")
  private static void link(Path file) {
    try {
      System.load(file.toAbsolutePath().toString());
    } catch (UnsatisfiedLinkError e) {
      throw failure(e.getMessage() + ". " + advice(String.valueOf(e.getMessage())), e);
    } catch (IllegalCallerException e) {
      throw failure(
          "native access is denied. Start Java with --enable-native-access=ALL-UNNAMED, or with"
              + " --enable-native-access=once if the jar is on the module path.",
          e);
    }
  }

  /** Says what to do about a message of the system's dynamic linker. */
  static String advice(String message) {
    if (message.contains("failed to map segment") || message.contains("Operation not permitted")) {
      return "Its folder may be mounted noexec. Name another with -D"
          + FOLDER_PROPERTY
          + "=FOLDER.";
    }
    if (message.contains("Error loading shared library") || message.contains("Error relocating")) {
      return "This system seems to have musl, as Alpine does. " + ELSEWHERE;
    }
    if (message.contains("another classloader")) {
      return "Leave out -D" + FILE_PROPERTY + ", so that each class loader makes its own copy.";
    }
    return "It needs libgcc, and a glibc as new as the one that it was built with. " + ELSEWHERE;
  }

  private static OnceException failure(String why, @Nullable Throwable cause) {
    var failure =
        new OnceException(
            OnceException.Code.UNIMPLEMENTED, "once cannot load its native library: " + why);
    failure.initCause(cause);
    return failure;
  }
}
