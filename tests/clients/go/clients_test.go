package clients

import (
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
)

func connect(t *testing.T) *redis.Client {
	options, err := redis.ParseURL(os.Getenv("REDIS_URL"))
	if err != nil {
		t.Fatal(err)
	}
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return client
}

// expect checks a command's result and error, as in expect(t, true)(cmd.Result()).
func expect[T comparable](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		if err != nil || got != want {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestAScriptThatIsNotCachedSpendsAClaimOnce(t *testing.T) {
	client, ctx := connect(t), t.Context()
	expect(t, true)(client.SetNX(ctx, "token", "owner", time.Hour).Result())
	expect(t, false)(client.SetNX(ctx, "token", "rival", time.Hour).Result())
	spend := redis.NewScript("return redis.call('del', KEYS[1])")
	expect(t, 1)(spend.Run(ctx, client, []string{"token"}).Int())
	expect(t, 0)(spend.Run(ctx, client, []string{"token"}).Int())
}

func TestRedsyncKeepsAReadAndAWriteTogether(t *testing.T) {
	client, ctx := connect(t), t.Context()
	locks := redsync.New(goredis.NewPool(client))
	const workers = 20
	var group sync.WaitGroup
	for range workers {
		group.Add(1)
		go func() {
			defer group.Done()
			mutex := locks.NewMutex("lock", redsync.WithExpiry(time.Minute),
				redsync.WithTries(10000), redsync.WithRetryDelay(5*time.Millisecond))
			expect(t, true)(true, mutex.Lock())
			count, err := client.Get(ctx, "count").Int()
			if err != nil && !errors.Is(err, redis.Nil) {
				t.Error(err)
			}
			expect(t, true)(mutex.Extend())
			expect(t, "OK")(client.Set(ctx, "count", count+1, 0).Result())
			expect(t, true)(mutex.Unlock())
		}()
	}
	group.Wait()
	expect(t, workers)(client.Get(ctx, "count").Int())
}
