package clients

import (
	"errors"
	"os"
	"testing"

	"github.com/redis/rueidis"
)

func TestRueidisWorksWithItsCacheOff(t *testing.T) {
	options := rueidis.MustParseURL(os.Getenv("REDIS_URL"))
	options.DisableCache = true
	client, err := rueidis.NewClient(options)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	claim := func() error {
		return client.Do(t.Context(), client.B().Set().Key("rueidis").Value("1").Nx().Build()).Error()
	}
	if first, second := claim(), claim(); first != nil || !rueidis.IsRedisNil(second) {
		t.Errorf("got %v, then %v; want a win, then nil", first, second)
	}
}

func TestRueidisSaysWhyItCannotHaveItsCache(t *testing.T) {
	if os.Getenv("REAL_REDIS") != "" {
		t.Skip("Redis has client tracking")
	}
	_, err := rueidis.NewClient(rueidis.MustParseURL(os.Getenv("REDIS_URL")))
	if !errors.Is(err, rueidis.ErrNoCache) {
		t.Errorf("got %v; want %v", err, rueidis.ErrNoCache)
	}
}
