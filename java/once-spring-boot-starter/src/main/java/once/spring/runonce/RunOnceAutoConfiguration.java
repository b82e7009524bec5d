package once.spring.runonce;

import once.Requests;
import once.spring.RunOnce;
import once.spring.UnknownRequestResolver;
import org.springframework.aop.Advisor;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;

/** Turns {@link RunOnce} on. */
@AutoConfiguration
@Import(RunOnceAutoConfiguration.Proxies.class)
public final class RunOnceAutoConfiguration {
  /**
   * Inside method security, whose orders are below this, so that a denied call takes no key.
   * Outside transactions and retries, which come last, so that a call completes after its commit.
   * {@code @Async} always goes outermost.
   */
  private static final int ORDER = 10_000;

  private RunOnceAutoConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static RunOnceMethods runOnceMethods(
      ConfigurableListableBeanFactory beans, Environment environment) {
    return new RunOnceMethods(beans, environment);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  @ConditionalOnMissingBean(name = "runOnceAdvisor")
  static Advisor runOnceAdvisor(
      RunOnceMethods methods,
      ObjectProvider<Requests> requests,
      ObjectProvider<UnknownRequestResolver> resolvers) {
    DefaultPointcutAdvisor advisor =
        new DefaultPointcutAdvisor(
            RunOnceInterceptor.GUARDED, new RunOnceInterceptor(methods, requests, resolvers));
    advisor.setOrder(ORDER);
    return advisor;
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static Witness runOnceWitness() {
    return new Witness();
  }

  /** Asks for proxies as Boot does, since a slice or {@code spring.aop.auto} may leave them off. */
  record Proxies(Environment environment) implements ImportBeanDefinitionRegistrar {
    @Override
    public void registerBeanDefinitions(AnnotationMetadata unused, BeanDefinitionRegistry beans) {
      AopConfigUtils.registerAutoProxyCreatorIfNecessary(beans);
      if (environment.getProperty("spring.aop.auto", Boolean.class, true)
          && environment.getProperty("spring.aop.proxy-target-class", Boolean.class, true)) {
        AopConfigUtils.forceAutoProxyCreatorToUseClassProxying(beans);
      }
    }
  }
}
