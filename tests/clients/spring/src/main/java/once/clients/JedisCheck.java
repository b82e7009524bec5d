package once.clients;

import java.util.List;
import java.util.Objects;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Transaction;
import redis.clients.jedis.params.SetParams;

/** Jedis by itself, against the port in the first argument. */
class JedisCheck {
  public static void main(String[] args) {
    int port = Integer.parseInt(args[0]);
    try (Jedis jedis = new Jedis("127.0.0.1", port);
        Jedis rival = new Jedis("127.0.0.1", port)) {
      SetParams claim = SetParams.setParams().nx().ex(3600L);
      expect("OK", jedis.set("token", "owner", claim));
      expect(null, rival.set("token", "rival", claim));

      String spend = jedis.scriptLoad(ConsumeFlow.COMPARE_AND_DELETE);
      expect(0L, rival.evalsha(spend, 1, "token", "rival"));
      expect(1L, jedis.evalsha(spend, 1, "token", "owner"));
      expect(0L, jedis.evalsha(spend, 1, "token", "owner"));

      jedis.watch("version");
      rival.incr("version");
      expect(null, increment(jedis));
      expect(List.of(2L), increment(jedis));
    }
  }

  private static List<Object> increment(Jedis jedis) {
    Transaction transaction = jedis.multi();
    transaction.incr("version");
    return transaction.exec();
  }

  private static void expect(Object wanted, Object got) {
    if (!Objects.equals(wanted, got)) throw new AssertionError(got + " is not " + wanted);
  }
}
