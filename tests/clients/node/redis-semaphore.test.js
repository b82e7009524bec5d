import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import Redis from "ioredis";
import { MultiSemaphore, Mutex, Semaphore } from "redis-semaphore";

const PATIENT = { acquireTimeout: 60_000, lockTimeout: 600_000, retryInterval: 2 };
const ONE_TRY = { ...PATIENT, acquireAttemptsLimit: 1 };

function connect(t, count) {
  const clients = Array.from({ length: count }, () => new Redis(process.env.REDIS_URL));
  t.after(() => clients.forEach((client) => client.disconnect()));
  return clients;
}

for (const [name, holders, make] of [
  ["mutex", 1, (client, key, options) => new Mutex(client, key, options)],
  ["semaphore", 3, (client, key, options) => new Semaphore(client, key, 3, options)],
  ["multi-semaphore", 2, (client, key, options) => new MultiSemaphore(client, key, 5, 2, options)],
]) {
  test(`a ${name} admits ${holders} of twelve, and in time all of them`, async (t) => {
    const clients = connect(t, 12);
    const tries = clients.map((client) => make(client, name, ONE_TRY));
    const won = await Promise.all(tries.map((lock) => lock.tryAcquire()));
    await Promise.all(tries.map((lock) => lock.release()));
    assert.equal(won.filter(Boolean).length, holders);

    let inside = 0;
    const work = async (client) => {
      const lock = make(client, name, PATIENT);
      await lock.acquire();
      const crowd = ++inside;
      await sleep(5);
      --inside;
      await lock.release();
      return crowd;
    };
    assert.ok(Math.max(...(await Promise.all(clients.map(work)))) <= holders);
  });
}

test("a semaphore takes back the permit of a holder that stops refreshing", async (t) => {
  const [one, other] = connect(t, 2);
  const brief = { ...PATIENT, lockTimeout: 300, refreshInterval: 0 };
  const start = Date.now();
  await new Semaphore(one, "abandoned", 1, brief).acquire();
  await new Semaphore(other, "abandoned", 1, brief).acquire();
  assert.ok(Date.now() - start >= 300);
});
