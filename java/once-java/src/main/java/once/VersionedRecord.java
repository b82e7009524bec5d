package once;

import once.internal.Reply;

/** A record of {@link Records}, as it was when it was read. */
public final class VersionedRecord {
  private final byte[] value;
  private final String state;
  private final long version;

  VersionedRecord(Reply reply) {
    value = reply.bytes();
    state = reply.text();
    version = reply.number();
  }

  /** Returns the value, without copying it. */
  public byte[] value() {
    return value;
  }

  /**
   * Returns the state, which is empty unless the record was created with a {@link StateMachine}.
   */
  public String state() {
    return state;
  }

  /** Returns the version. It rises with each write, and a key never has the same version twice. */
  public long version() {
    return version;
  }

  @Override
  public String toString() {
    return "VersionedRecord["
        + value.length
        + " bytes, state="
        + state
        + ", version="
        + version
        + "]";
  }
}
