package once.spring.web;

import static jakarta.servlet.DispatcherType.ASYNC;
import static jakarta.servlet.DispatcherType.ERROR;
import static jakarta.servlet.DispatcherType.FORWARD;
import static jakarta.servlet.DispatcherType.REQUEST;

import java.util.List;
import once.Store;
import once.spring.Idempotent;
import once.spring.UnknownRequestResolver;
import once.spring.autoconfigure.OnceProperties;
import once.spring.support.UnknownRequests;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Role;
import org.springframework.core.Ordered;
import org.springframework.web.method.support.HandlerMethodArgumentResolver;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.HandlerAdapter;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;

/** Turns {@link Idempotent} on. An application of any kind gets the checks of the annotation. */
@AutoConfiguration
public final class IdempotentAutoConfiguration {
  private IdempotentAutoConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static HandlerChecks onceHandlerChecks(ConfigurableListableBeanFactory beans) {
    return new HandlerChecks(beans, beans.containsBeanDefinition(WebFlux.NAME));
  }

  /** Only marks the application. The class of its context differs between versions of Boot. */
  @Configuration(value = WebFlux.NAME, proxyBeanMethods = false)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
  static final class WebFlux {
    static final String NAME = "onceWebFlux";
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
  @ConditionalOnClass(DispatcherServlet.class)
  @Import(TokenController.class)
  static final class Mvc implements WebMvcConfigurer {
    @Override
    public void addArgumentResolvers(List<HandlerMethodArgumentResolver> resolvers) {
      resolvers.add(new AttemptResolver());
    }

    @Bean
    static IdempotentPostProcessor onceIdempotentPostProcessor(HandlerChecks checks) {
      return new IdempotentPostProcessor(checks);
    }

    @Bean
    Callers onceCallers(ObjectProvider<CallerResolver> resolver) {
      return new Callers(resolver.getIfAvailable());
    }

    @Bean
    IdempotentTokens idempotentTokens(Store store, OnceProperties properties, Callers callers) {
      return new IdempotentTokens(store, properties.getTokenTtl(), callers);
    }

    @Bean
    GuardAdapter onceHandlerAdapter(
        Store store,
        OnceProperties properties,
        HandlerChecks checks,
        Callers callers,
        ObjectProvider<UnknownRequestResolver> resolvers,
        ObjectProvider<HandlerAdapter> adapters) {
      OnceProperties.Http http = properties.getHttp();
      Routes routes =
          new Routes(
              store,
              http,
              checks,
              callers,
              () -> new UnknownRequests(store.requests(), resolvers.orderedStream().toList()));
      return new GuardAdapter(routes, (int) http.getMaxRequestSize().toBytes(), adapters);
    }

    @Bean
    ExceptionWatcher onceExceptionWatcher(ObjectProvider<RequestMappingHandlerAdapter> adapters) {
      return new ExceptionWatcher(adapters);
    }

    @Bean
    FilterRegistrationBean<OuterFilter> onceOuterFilter(BeanFactory beans) {
      // This bean registers /error. Its type is in another package in each version of Boot.
      boolean hasErrorPage = beans.containsBean("errorPageCustomizer");
      var registration = new FilterRegistrationBean<>(new OuterFilter(hasErrorPage));
      registration.setDispatcherTypes(REQUEST, ASYNC, ERROR, FORWARD);
      registration.setOrder(Ordered.HIGHEST_PRECEDENCE + 10);
      return registration;
    }

    @Bean
    FilterRegistrationBean<InnerFilter> onceInnerFilter() {
      var registration = new FilterRegistrationBean<>(new InnerFilter());
      registration.setDispatcherTypes(REQUEST, ASYNC, FORWARD);
      registration.setOrder(Ordered.LOWEST_PRECEDENCE);
      registration.setMatchAfter(true); // Even after the filters that have no order.
      return registration;
    }
  }
}
