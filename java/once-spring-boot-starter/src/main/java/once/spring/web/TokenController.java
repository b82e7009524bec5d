package once.spring.web;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.stereotype.Controller;
import org.springframework.util.StringUtils;
import org.springframework.web.bind.annotation.GetMapping;

/** The route at {@code once.token-path}. */
@Controller
@Conditional(TokenController.HasPath.class)
class TokenController {
  private final IdempotentTokens tokens;

  TokenController(IdempotentTokens tokens) {
    this.tokens = tokens;
  }

  @GetMapping("${once.token-path}")
  void issue(HttpServletRequest request, HttpServletResponse response) throws IOException {
    RecordingResponse.send(tokens.respondTo(request), response);
  }

  /** An empty path counts as none, which {@code @ConditionalOnProperty} cannot say. */
  static final class HasPath implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      return StringUtils.hasText(context.getEnvironment().getProperty("once.token-path"));
    }
  }
}
