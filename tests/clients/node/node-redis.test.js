import assert from "node:assert/strict";
import { test } from "node:test";
import { createClient, WatchError } from "redis";

async function connect(t) {
  const client = await createClient({ url: process.env.REDIS_URL }).connect();
  t.after(() => client.destroy());
  return client;
}

test("a claim has one winner, and a script reads it", async (t) => {
  const client = await connect(t);
  const claim = { condition: "NX", expiration: { type: "EX", value: 300 } };
  assert.equal(await client.set("claim", "first", claim), "OK");
  assert.equal(await client.set("claim", "second", claim), null);
  const script = "return redis.call('getdel', KEYS[1])";
  assert.equal(await client.eval(script, { keys: ["claim"] }), "first");
  assert.equal(await client.eval(script, { keys: ["claim"] }), null);
});

test("a watched key that changes aborts the transaction", async (t) => {
  const [client, rival] = [await connect(t), await connect(t)];
  await client.watch("version");
  await rival.incr("version");
  await assert.rejects(client.multi().incr("version").exec(), WatchError);
  assert.deepEqual(await client.multi().incr("version").exec(), [2]);
});

test("a message arrives", async (t) => {
  const [client, subscriber] = [await connect(t), await connect(t)];
  let deliver;
  const message = new Promise((resolve) => (deliver = resolve));
  await subscriber.subscribe("news", deliver);
  assert.equal(await client.publish("news", "paid"), 1);
  assert.equal(await message, "paid");
});
