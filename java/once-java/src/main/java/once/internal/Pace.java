package once.internal;

/** Whether a call can wait for a disk or a network. */
public enum Pace {
  /** It cannot, so any thread may make it directly. */
  INSTANT,
  /** It cannot, and a wait for a lock or a duplicate may move a test's clock. */
  SIMULATED,
  /** It can, so a virtual thread must park. */
  BLOCKING
}
