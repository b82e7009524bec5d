import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import Redis from "ioredis";

async function connect(t) {
  const client = new Redis(process.env.REDIS_URL);
  t.after(() => client.disconnect());
  await once(client, "ready");
  return client;
}

test("a defined command spends a claim once", async (t) => {
  const client = await connect(t);
  client.defineCommand("spend", {
    numberOfKeys: 1,
    lua: "return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1]) or 0",
  });
  assert.equal(await client.set("token", "owner", "EX", 300, "NX"), "OK");
  assert.equal(await client.set("token", "rival", "EX", 300, "NX"), null);
  const results = await Promise.all([1, 2, 3].map(() => client.spend("token", "owner")));
  assert.deepEqual(results, [1, 0, 0]);
});

test("a transaction publishes to a pattern", async (t) => {
  const [client, subscriber] = [await connect(t), await connect(t)];
  await subscriber.psubscribe("paid:*");
  const message = once(subscriber, "pmessage");
  await client.multi().hset("order", "state", "paid").publish("paid:1", "order").exec();
  assert.deepEqual(await message, ["paid:*", "paid:1", "order"]);
  assert.deepEqual(await client.hgetall("order"), { state: "paid" });
});
