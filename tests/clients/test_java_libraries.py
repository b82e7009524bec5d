"""The programs in java/: Spring Session behind a login form, and Redisson's richer objects."""

import contextlib
import http.cookiejar
import json
import re
import subprocess
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jvm import java_command
from probes import wait_until
from servers import PATIENCE_SECONDS, free_port, once_server, serving

TARGET = Path(__file__).parent / "java" / "target"
INDEXED = "--spring.session.data.redis.repository-type=indexed"


class TestRedisson:
    @pytest.fixture(scope="class")
    @classmethod
    def checks(cls, serve, tmp_path_factory):
        with serve(tmp_path_factory.mktemp("data")) as server:
            command = java_command(TARGET, "once.libraries.RedissonChecks", str(server.port))
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            with subprocess.Popen(command, text=True, **pipes) as process:
                yield process
                process.kill()

    @pytest.mark.parametrize(
        "name",
        [
            "fairLockGoesToWaitersInTheirOrder",
            "rateLimiterGrantsItsRateAndRefills",
            "expirableSemaphoreLimitsHoldersAndTakesBackLeases",
            "mapCacheHasOneWinnerAndExpiresEntries",
            "setAdmitsEachMemberOnceAndGivesItOutOnce",
            "mapIterationSeesLastingEntriesWhileOthersComeAndGo",
        ],
    )
    def test_check(self, checks, name):
        print(name, file=checks.stdin, flush=True)
        assert checks.stdout.readline() == "passed\n"


class Browser:
    def __init__(self, port):
        self.port = port
        self.cookies = http.cookiejar.CookieJar()
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(self.cookies)
        )
        self.opener.addheaders = [("Accept", "text/html, */*")]

    def open(self, path, form=None):
        """Follows redirects, and returns the last page."""
        body = form and urllib.parse.urlencode(form).encode()
        with self.opener.open(
            f"http://127.0.0.1:{self.port}{path}", body, PATIENCE_SECONDS
        ) as page:
            return page.read().decode()

    def submit(self, path, **fields):
        csrf = re.search(r'name="_csrf"[^>]* value="([^"]+)"', self.open(path))[1]
        return self.open(path, fields | {"_csrf": csrf})

    def log_in(self, name):
        assert self.submit("/login", username=name, password="secret") == name
        return self

    def user(self):
        page = self.open("/")
        return None if "Please sign in" in page else page

    def thief(self):
        """Another browser, with the cookies that this one has now."""
        other = Browser(self.port)
        for cookie in self.cookies:
            other.cookies.set_cookie(cookie)
        return other


def sessions_command(server, port, *flags):
    address = ["--server.address=127.0.0.1", f"--server.port={port}"]
    url = f"--spring.data.redis.url=redis://127.0.0.1:{server.port}"
    return java_command(TARGET, "once.libraries.Sessions", *address, url, *flags)


class Site:
    """The application Sessions and its server."""

    def __init__(self, serve, folder, stack, *flags):
        self.serve, self.folder, self.port = serve, folder, free_port()
        self.server_stack = stack.enter_context(contextlib.ExitStack())
        self.server = self.server_stack.enter_context(serve(folder))
        command = sessions_command(self.server, self.port, *flags)
        process = stack.enter_context(subprocess.Popen(command))
        stack.callback(process.kill)
        wait_until(lambda: process.poll() is not None or self.answers(), 2 * PATIENCE_SECONDS)
        assert process.poll() is None

    def answers(self):
        with contextlib.suppress(OSError):
            return bool(Browser(self.port).open("/login"))
        return False

    def kill_and_restart_server(self):
        self.server_stack.close()
        self.server = self.server_stack.enter_context(
            self.serve(self.folder, port=self.server.port)
        )
        wait_until(self.answers)


class TestSpringSession:
    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, serve, tmp_path_factory):
        with contextlib.ExitStack() as stack:
            yield Site(serve, tmp_path_factory.mktemp("data"), stack)

    def test_concurrent_logins_each_get_their_own_expiring_session(self, site):
        names = [f"user{i}" for i in range(16)]
        with site.server.connect() as link, ThreadPoolExecutor(len(names)) as pool:
            before = set(link.call("KEYS", "spring:session:*"))
            browsers = list(pool.map(lambda name: Browser(site.port).log_in(name), names))
            assert list(pool.map(Browser.user, browsers)) == names
            sessions = set(link.call("KEYS", "spring:session:*")) - before
            assert len(sessions) == len(names)
            assert all(1700 < link.call("TTL", key) <= 1800 for key in sessions)

    def test_a_login_renames_the_session_so_that_its_old_id_is_worthless(self, site):
        browser = Browser(site.port)
        assert "Invalid credentials" in browser.submit("/login", username="ann", password="guess")
        thief = browser.thief()
        browser.log_in("ann")
        assert (browser.user(), thief.user()) == ("ann", None)

    def test_concurrent_requests_of_one_session_lose_no_attribute(self, site):
        browser = Browser(site.port).log_in("ann")
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda i: browser.open(f"/cart/add?item={i}"), range(32)))
        assert sorted(map(int, json.loads(browser.open("/cart")))) == list(range(32))

    def test_logins_and_logouts_outlast_a_kill(self, site):
        stays, leaves = Browser(site.port).log_in("ann"), Browser(site.port).log_in("bob")
        thief = leaves.thief()
        assert thief.user() == "bob"
        leaves.submit("/logout")
        site.kill_and_restart_server()
        assert (stays.user(), thief.user()) == ("ann", None)


class TestIndexedSpringSession:
    """What docs/redis.md says of it."""

    def test_it_does_not_start_for_want_of_keyspace_events(self, tmp_path):
        with serving(once_server(), tmp_path) as server:
            command = sessions_command(server, free_port(), INDEXED)
            result = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert result.returncode == 1
        assert "notify-keyspace-events" in result.stdout

    def test_told_not_to_ask_for_them_it_logs_in_and_out(self, serve, tmp_path):
        no_events = "--spring.session.data.redis.configure-action=none"
        with contextlib.ExitStack() as stack:
            site = Site(serve, tmp_path, stack, INDEXED, no_events)
            browser = Browser(site.port).log_in("ann")
            link = stack.enter_context(site.server.connect())
            (index,) = link.call("KEYS", "spring:session:index:*:ann")
            assert (link.call("SCARD", index), link.call("TTL", index)) == (1, -1)
            thief = browser.thief()
            browser.submit("/logout")
            assert thief.user() is None
