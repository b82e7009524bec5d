package once.spring.runonce;

import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import once.Requests;
import once.spring.RunOnce;
import once.spring.RunOnceException;
import once.spring.UnknownRequestResolver;
import once.spring.support.UnknownRequests;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Pointcut;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/** Lets the first call with a key through, and ends it when its future and transaction have. */
final class RunOnceInterceptor implements MethodInterceptor {
  static final Pointcut GUARDED = new AnnotationMatchingPointcut(null, RunOnce.class, true);

  private static final boolean HAS_TRANSACTIONS =
      ClassUtils.isPresent(
          "org.springframework.transaction.support.TransactionSynchronization",
          RunOnceInterceptor.class.getClassLoader());

  private static final CompletableFuture<Boolean> NO_TRANSACTION =
      CompletableFuture.completedFuture(true);

  private final RunOnceMethods methods;

  // An advisor is made very early, so these beans are looked up on first use.
  private final Supplier<Requests> requests;
  private final Supplier<UnknownRequests> unknown;

  RunOnceInterceptor(
      RunOnceMethods methods,
      ObjectProvider<Requests> requests,
      ObjectProvider<UnknownRequestResolver> resolvers) {
    this.methods = methods;
    this.requests = SingletonSupplier.of(requests::getObject);
    this.unknown =
        SingletonSupplier.of(
            () -> new UnknownRequests(requests.getObject(), resolvers.orderedStream().toList()));
  }

  /** Finds the proxy with this advice, among those that {@code bean} is made of. */
  static @Nullable Advised proxyIn(Object bean) {
    for (Object layer = bean;
        layer instanceof Advised proxy;
        layer = AopProxyUtils.getSingletonTarget(layer)) {
      if (Arrays.stream(proxy.getAdvisors())
          .anyMatch(advisor -> advisor.getAdvice() instanceof RunOnceInterceptor)) {
        return proxy;
      }
    }
    return null;
  }

  @Override
  public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
    Object bean = Objects.requireNonNull(invocation.getThis());
    RunOnceMethod method =
        methods.get(invocation.getMethod(), AopProxyUtils.ultimateTargetClass(bean));
    boolean future = method.result().isFuture();
    CallerTransaction transaction = HAS_TRANSACTIONS ? CallerTransaction.current() : null;

    Call call;
    try {
      call = new Call(method, bean, invocation.getArguments());
      CallerTransaction.Returned earlier = transaction == null ? null : transaction.find(call);
      if (earlier != null) {
        return earlier.result();
      }
      if (!call.begin(requests.get(), unknown)) {
        return future ? CompletableFuture.completedFuture(call.replay()) : call.replay();
      }
    } catch (RunOnceException e) {
      if (future) {
        return CompletableFuture.failedFuture(e);
      }
      throw e;
    }

    Witness.watch(invocation, call);
    Object returned;
    try {
      returned = invocation.proceed();
    } catch (Throwable e) {
      call.threw(e);
      throw e;
    }
    CompletableFuture<Boolean> committed =
        transaction == null ? NO_TRANSACTION : new CompletableFuture<>();
    Object result = returned;
    if (returned instanceof CompletionStage<?> stage) {
      result = endAfter(stage, call, committed);
    } else {
      committed.thenAccept(yes -> call.succeed(returned, yes));
    }
    if (transaction != null) {
      transaction.add(new CallerTransaction.Returned(call, result, committed));
    }
    return result;
  }

  /**
   * Returns a future that follows {@code work} once the store has been told. It does not wait for
   * the commit, since the caller may join it inside the transaction. It is no dependent of {@code
   * work}, because cancelling a dependent would skip its action.
   */
  private static CompletableFuture<Object> endAfter(
      CompletionStage<?> work, Call call, CompletableFuture<Boolean> committed) {
    CompletableFuture<Object> result = new CompletableFuture<>();
    work.whenComplete(
        (value, failure) -> {
          if (failure == null) {
            committed.thenAccept(yes -> call.succeed(value, yes));
            result.complete(value);
          } else {
            call.fail(failure instanceof CompletionException ? failure.getCause() : failure);
            result.completeExceptionally(failure);
          }
        });
    return result;
  }
}
