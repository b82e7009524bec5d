package once.spring.runonce;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * The calls that have returned inside a transaction that is still open. Their work is not done
 * until it commits. This class needs spring-tx, so look for that before you touch it.
 */
final class CallerTransaction implements TransactionSynchronization {
  /** A call that has returned. The transaction completes {@code committed}. */
  record Returned(Call call, @Nullable Object result, CompletableFuture<Boolean> committed) {}

  private final List<Returned> calls = new ArrayList<>();
  private final Map<Call.Id, Returned> byId = new HashMap<>();
  private final Map<Object, Integer> callsBeforeSavepoint = new IdentityHashMap<>();

  private CallerTransaction() {}

  /** Returns the calls of this thread's transaction, or null if it has none. */
  static @Nullable CallerTransaction current() {
    if (!TransactionSynchronizationManager.isActualTransactionActive()
        || !TransactionSynchronizationManager.isSynchronizationActive()) {
      return null;
    }
    for (TransactionSynchronization known :
        TransactionSynchronizationManager.getSynchronizations()) {
      if (known instanceof CallerTransaction transaction) {
        return transaction;
      }
    }
    CallerTransaction transaction = new CallerTransaction();
    TransactionSynchronizationManager.registerSynchronization(transaction);
    return transaction;
  }

  void add(Returned returned) {
    calls.add(returned);
    byId.put(returned.call().id(), returned);
  }

  /**
   * Finds an earlier call in this transaction. The store would say that it is still running, so a
   * batch that holds one message twice could never commit.
   */
  @Nullable Returned find(Call call) {
    return byId.get(call.id());
  }

  @Override
  public void savepoint(Object savepoint) {
    callsBeforeSavepoint.put(savepoint, calls.size());
  }

  @Override
  public void savepointRollback(Object savepoint) {
    endFrom(Math.min(callsBeforeSavepoint.getOrDefault(savepoint, 0), calls.size()), false);
  }

  @Override
  public void afterCompletion(int status) {
    endFrom(0, status == STATUS_COMMITTED);
  }

  private void endFrom(int first, boolean committed) {
    List<Returned> ended = calls.subList(first, calls.size());
    for (Returned returned : ended) {
      byId.remove(returned.call().id());
      returned.committed().complete(committed);
    }
    ended.clear();
  }
}
