package once.spring.test;

import java.util.List;
import once.testing.TestStore;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;

/** Adds a {@link TestStore} to each context that Spring's test framework makes. */
final class TestStoreCustomizerFactory implements ContextCustomizerFactory {
  @Override
  public ContextCustomizer createContextCustomizer(
      Class<?> testClass, List<ContextConfigurationAttributes> attributes) {
    return new Customizer();
  }

  /** All instances are equal, so test classes still share cached contexts. */
  private record Customizer() implements ContextCustomizer {
    @Override
    public void customizeContext(
        ConfigurableApplicationContext context, MergedContextConfiguration configuration) {
      if (!(context.getBeanFactory() instanceof BeanDefinitionRegistry registry)) {
        return;
      }
      TestStoreOverride override = new TestStoreOverride(context);
      context.getBeanFactory().registerSingleton("onceStoreOverride", override);

      RootBeanDefinition testStore = new RootBeanDefinition(TestStore.class, override::testStore);
      testStore.setLazyInit(true);
      testStore.setFallback(true);
      registry.registerBeanDefinition("onceTestStore", testStore);

      // The condition on this class is tested at the refresh, after the slice's own customizer.
      registry.registerBeanDefinition(
          SliceConfiguration.class.getName(), new RootBeanDefinition(SliceConfiguration.class));
    }
  }
}
