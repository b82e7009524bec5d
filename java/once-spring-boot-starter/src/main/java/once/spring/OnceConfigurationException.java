package once.spring;

import org.jspecify.annotations.Nullable;

/** Stops the start of an application that has a bad property or a misplaced annotation. */
public final class OnceConfigurationException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String problem;
  private final String action;

  /** Takes what is wrong and what to do about it, each in whole sentences. */
  public OnceConfigurationException(String problem, String action) {
    this(problem, action, null);
  }

  /** Takes what is wrong, what to do about it, and the failure that showed it. */
  public OnceConfigurationException(String problem, String action, @Nullable Throwable cause) {
    super(problem + " " + action, cause);
    this.problem = problem;
    this.action = action;
  }

  /** Returns what is wrong. */
  public String problem() {
    return problem;
  }

  /** Returns what to do about it. */
  public String action() {
    return action;
  }
}
