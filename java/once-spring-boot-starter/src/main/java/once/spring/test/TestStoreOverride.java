package once.spring.test;

import java.util.Optional;
import java.util.stream.Stream;
import once.Options;
import once.Store;
import once.spring.OnceConfigurationException;
import once.spring.autoconfigure.StoreOverride;
import once.testing.TestStore;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.PropertySource;
import org.springframework.test.context.support.TestPropertySourceUtils;

/**
 * Gives a test a store in memory, unless the test itself names a store. What the application's
 * files or the environment name may be the production store, so it is never opened.
 */
final class TestStoreOverride implements StoreOverride {
  private static final String DYNAMIC_PROPERTIES = "Dynamic Test Properties";

  private final ConfigurableApplicationContext context;
  private volatile @Nullable TestStore testStore;

  TestStoreOverride(ConfigurableApplicationContext context) {
    this.context = context;
  }

  @Override
  public Optional<Store> open(Options options) {
    if (testNamesStore()) {
      return Optional.empty();
    }
    LogFactory.getLog(TestStoreOverride.class)
        .info("This test context has its own store in memory, whatever once.dir and once.url say");
    TestStore opened = new TestStore(options);
    testStore = opened;
    return Optional.of(opened.store());
  }

  TestStore testStore() {
    context.getBeanProvider(Store.class).ifUnique(opened -> {});
    TestStore opened = testStore;
    if (opened == null) {
      throw new OnceConfigurationException(
          "This test context has no TestStore.",
          "Let the starter make the store: define no Store bean, and let the test set none of"
              + " once.dir, once.url and once.in-memory.");
    }
    return opened;
  }

  private boolean testNamesStore() {
    return Stream.of(
            TestPropertySourceUtils.INLINED_PROPERTIES_PROPERTY_SOURCE_NAME, DYNAMIC_PROPERTIES)
        .map(context.getEnvironment().getPropertySources()::get)
        .anyMatch(source -> source != null && namesStore(source));
  }

  private static boolean namesStore(PropertySource<?> source) {
    Binder binder = new Binder(ConfigurationPropertySources.from(source));
    return !binder.bind("once.dir", String.class).orElse("").isBlank()
        || !binder.bind("once.url", String.class).orElse("").isBlank()
        || binder.bind("once.in-memory", Boolean.class).orElse(false);
  }
}
