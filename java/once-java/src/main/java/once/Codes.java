package once;

import java.util.concurrent.CompletableFuture;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Operation;

/**
 * The short code of an e-mail or a text message, with a limit on guesses. A subject has one code
 * and one count of failures for each purpose. Subjects are compared exactly, so give each person
 * one spelling.
 */
public final class Codes {
  private static final Operation<IssuedCode> ISSUE =
      Operation.named("codes.issue", IssuedCode::new);
  private static final Operation<Verification> VERIFY =
      Operation.named("codes.verify", Verification::new);

  private final Handle store;

  Codes(Handle store) {
    this.store = store;
  }

  /**
   * Makes a code, which replaces the subject's earlier one. It is refused during a lockout, and too
   * soon after the earlier code.
   */
  public IssuedCode issue(String purpose, String subject) {
    return issueCall(purpose, subject, CodeOptions.defaults()).get();
  }

  /** As {@link #issue(String, String)}, without blocking. */
  public CompletableFuture<IssuedCode> issueAsync(String purpose, String subject) {
    return issueCall(purpose, subject, CodeOptions.defaults()).later();
  }

  /** As {@link #issue(String, String)}, with options. */
  public IssuedCode issue(String purpose, String subject, CodeOptions options) {
    return issueCall(purpose, subject, options).get();
  }

  /** As {@link #issue(String, String, CodeOptions)}, without blocking. */
  public CompletableFuture<IssuedCode> issueAsync(
      String purpose, String subject, CodeOptions options) {
    return issueCall(purpose, subject, options).later();
  }

  private Call<IssuedCode> issueCall(String purpose, String subject, CodeOptions options) {
    return ISSUE.on(store).text(purpose).text(subject).with(options, CodeOptions::write);
  }

  /**
   * Spends the code, and wins, if {@code typed} is that code, apart from spaces and dashes. Any
   * other text is a failure, which is counted.
   */
  public Verification verify(String purpose, String subject, String typed) {
    return verifyCall(purpose, subject, typed).get();
  }

  /** As {@link #verify(String, String, String)}, without blocking. */
  public CompletableFuture<Verification> verifyAsync(String purpose, String subject, String typed) {
    return verifyCall(purpose, subject, typed).later();
  }

  private Call<Verification> verifyCall(String purpose, String subject, String typed) {
    return VERIFY.on(store).text(purpose).text(subject).text(typed);
  }
}
