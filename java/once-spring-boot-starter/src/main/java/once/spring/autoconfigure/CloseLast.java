package once.spring.autoconfigure;

import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.ContextClosedEvent;

/**
 * Makes the store the last bean to be destroyed. Spring stops the web server and the listener
 * containers first anyway. But an executor drains its tasks when it is destroyed, and nothing tells
 * Spring that those tasks use the store.
 */
final class CloseLast implements ApplicationListener<ContextClosedEvent> {
  private final ConfigurableApplicationContext context;
  private final String last;

  CloseLast(ConfigurableApplicationContext context, String last) {
    this.context = context;
    this.last = last;
  }

  @Override
  public void onApplicationEvent(ContextClosedEvent event) {
    if (event.getApplicationContext() != context) {
      return; // A child is closing.
    }
    ConfigurableListableBeanFactory beans = context.getBeanFactory();
    // Newest first, which is the order in which Spring would have destroyed them.
    String[] names = beans.getSingletonNames();
    for (int i = names.length - 1; i >= 0; i--) {
      if (!names[i].equals(last) && beans.containsBeanDefinition(names[i])) {
        beans.registerDependentBean(last, names[i]);
      }
    }
  }
}
