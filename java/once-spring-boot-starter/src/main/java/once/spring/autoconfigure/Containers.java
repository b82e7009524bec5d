package once.spring.autoconfigure;

import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;

/** Tells a container's own file system, which goes when the container does, from a volume. */
final class Containers {
  private static final Set<String> LAYERED = Set.of("overlay", "fuse.fuse-overlayfs", "aufs");
  private static final Set<String> WHOLE_DISKS = Set.of("ext4", "xfs");

  private Containers() {}

  /** Returns whether {@code folder}, which need not exist yet, is on a container's file system. */
  static boolean own(Path folder) {
    Path existing = folder.toAbsolutePath();
    while (!Files.exists(existing)) {
      existing = existing.getParent();
    }
    boolean marked =
        Files.exists(Path.of("/.dockerenv")) || Files.exists(Path.of("/run/.containerenv"));
    try {
      FileStore mount = Files.getFileStore(existing);
      return own(mount.type(), marked && mount.equals(Files.getFileStore(Path.of("/"))));
    } catch (IOException e) {
      return marked; // A chroot has no entry in the table of mounts.
    }
  }

  /**
   * The marks that Docker and Podman leave show a container whose root is not layered, as on btrfs
   * or ZFS. But a virtual machine that was made from an image has them too, on a disk of its own.
   */
  static boolean own(String type, boolean markedRoot) {
    return LAYERED.contains(type) || (markedRoot && !WHOLE_DISKS.contains(type));
  }
}
