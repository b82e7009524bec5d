package once.spring.autoconfigure;

import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;

/** Tells a container's own file system, which goes when the container does, from a volume. */
final class Containers {
  private static final Set<String> LAYERED = Set.of("overlay", "fuse.fuse-overlayfs", "aufs");

  private Containers() {}

  /** Returns whether {@code folder}, which need not exist yet, is on a container's file system. */
  static boolean own(Path folder) {
    return own(folder, Path.of("/"));
  }

  static boolean own(Path folder, Path root) {
    Path existing = folder.toAbsolutePath();
    while (!Files.exists(existing)) {
      existing = existing.getParent();
    }
    // Docker and Podman leave these marks, which matter where the root is btrfs or ZFS.
    boolean marked =
        Files.exists(root.resolve(".dockerenv")) || Files.exists(root.resolve("run/.containerenv"));
    try {
      FileStore mount = Files.getFileStore(existing);
      return LAYERED.contains(mount.type()) || (marked && mount.equals(Files.getFileStore(root)));
    } catch (IOException e) {
      return marked; // A chroot has no entry in the table of mounts.
    }
  }
}
