package once.spring.autoconfigure;

import once.spring.OnceConfigurationException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Reports a failed start with its cause and its remedy, in place of a stack trace. */
final class OnceFailureAnalyzer extends AbstractFailureAnalyzer<OnceConfigurationException> {
  @Override
  protected FailureAnalysis analyze(Throwable failure, OnceConfigurationException cause) {
    return new FailureAnalysis(cause.problem(), cause.action(), cause);
  }
}
