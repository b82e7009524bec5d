package once.spring.actuator;

import static org.assertj.core.api.Assertions.assertThat;

import once.spring.autoconfigure.OnceAutoConfiguration;
import org.junit.jupiter.api.Test;
import org.springframework.boot.actuate.autoconfigure.endpoint.EndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.endpoint.web.WebEndpointAutoConfiguration;
import org.springframework.boot.actuate.endpoint.Operation;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.web.WebEndpointsSupplier;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;

class OnceEndpointTest {
  private final WebApplicationContextRunner runner =
      new WebApplicationContextRunner()
          .withConfiguration(
              AutoConfigurations.of(
                  OnceAutoConfiguration.class,
                  OnceActuatorAutoConfiguration.class,
                  EndpointAutoConfiguration.class,
                  WebEndpointAutoConfiguration.class))
          .withPropertyValues("once.in-memory=true");

  @Test
  void isNotExposedByDefault() {
    runner.run(context -> assertThat(context).doesNotHaveBean(OnceEndpoint.class));
  }

  @Test
  void onlyListsWhenEveryEndpointIsExposed() {
    runner
        .withPropertyValues("management.endpoints.web.exposure.include=*")
        .run(
            context ->
                assertThat(context.getBean(WebEndpointsSupplier.class).getEndpoints())
                    .flatExtracting(endpoint -> endpoint.getOperations())
                    .extracting(Operation::getType)
                    .containsExactly(OperationType.READ));
  }
}
