"""The service of the installed .deb. .ci/checks/41-deb installs it and runs this as root."""

import configparser
import contextlib
import ctypes
import pwd
import shutil
import subprocess
from pathlib import Path

import pytest

from servers import MEMORY_ONLY, serving

UNIT = "/lib/systemd/system/once-server.service"
DATA = Path("/var/lib/once")
MARKER = Path("/var/lib/once-server/store-made")
CLONE_NEWNS = 0x20000


def unit():
    parser = configparser.ConfigParser()
    parser.read(UNIT)
    return parser


def service(folder=DATA, flags=()):
    """Runs the unit's command as the unit's user."""
    section = unit()["Service"]
    program, *arguments = section["ExecStart"].split()
    as_user = ["setpriv", "--reuid", section["User"], "--regid", section["Group"], "--clear-groups"]
    return serving(Path(program), folder, [*arguments, *flags], as_user)


def claim(folder=DATA):
    """Starts the service, and returns whether a claim wins."""
    with service(folder) as server, server.connect() as client:
        return client.call("SET", "order-7", "1", "NX") == "OK"


def assert_refuses_to_start(folder=DATA):
    with pytest.raises(RuntimeError, match=str(MARKER)), service(folder):
        pass
    assert not (folder / "once-data").exists()


@contextlib.contextmanager
def mounted(folder, *arguments):
    subprocess.run(["mount", *arguments, folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def empty_volume(folder):
    user = pwd.getpwnam("once")
    return mounted(folder, "-t", "tmpfs", "-o", f"uid={user.pw_uid},mode=700", "volume")


@pytest.fixture
def new_machine():
    """Hides the service's folders behind empty ones, from this process and its children only."""
    assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    with empty_volume(DATA), empty_volume(MARKER.parent):
        yield


@pytest.fixture
def script(new_machine, tmp_path):
    """Runs a script of the package as if under systemd, and returns its calls of systemctl."""
    calls = tmp_path / "calls"
    stand_ins = tmp_path / "sbin"
    stand_ins.mkdir()
    for name, body in [
        ("policy-rc.d", 'exit "$POLICY"'),
        ("systemctl", f'echo "$*" >>{calls}; exit "$SYSTEMCTL"'),
    ]:
        (stand_ins / name).write_text(f"#!/bin/sh\n{body}\n")
        (stand_ins / name).chmod(0o755)

    def run(name, *arguments, policy=0, systemctl=0):
        calls.write_text("")
        environment = {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "DPKG_MAINTSCRIPT_PACKAGE": "once-server",
            "POLICY": str(policy),
            "SYSTEMCTL": str(systemctl),
        }
        path = f"/var/lib/dpkg/info/once-server.{name}"
        subprocess.run([path, *arguments], env=environment, check=True)
        return [call for call in calls.read_text().splitlines() if "daemon-reload" not in call]

    overlay = ["-t", "overlay", "-o", f"lowerdir={stand_ins}:/usr/sbin", "overlay"]
    with mounted("/usr/sbin", *overlay), mounted("/run", "-t", "tmpfs", "run"):
        Path("/run/systemd/system").mkdir(parents=True)
        yield run


def test_systemd_accepts_the_unit():
    result = subprocess.run(["systemd-analyze", "verify", UNIT], capture_output=True, check=True)
    assert b"once-server" not in result.stderr


def test_the_unit_waits_for_the_clock_and_may_write_its_marker():
    assert "time-sync.target" in unit()["Unit"]["After"].split()
    assert MARKER.parent.name in unit()["Service"]["StateDirectory"].split()


def test_a_token_is_spent_once_across_a_restart_of_the_units_command():
    def redis_cli(server, *words):
        command = ["redis-cli", "-h", "127.0.0.1", "-p", str(server.port), *words]
        return subprocess.check_output(command, text=True).strip()

    with service() as server:
        token = redis_cli(server, "ONCE.ISSUE", "ann", "300000")
        assert redis_cli(server, "ONCE.CONSUME", token, "ann") == "1"
        assert server.stop() == 0
    with service() as server:
        assert redis_cli(server, "ONCE.CONSUME", token, "ann") == "0"
    assert (DATA / "once-data").stat().st_uid == pwd.getpwnam("once").pw_uid != 0


def test_the_configuration_is_private():
    assert Path("/etc/once/once.conf").stat().st_mode & 0o007 == 0


def test_the_service_does_not_start_while_its_volume_is_missing(new_machine):
    assert claim()
    with empty_volume(DATA):
        assert_refuses_to_start()
    assert not claim()


def test_a_new_dir_is_refused_until_the_data_is_there(new_machine):
    assert claim()
    elsewhere = DATA / "elsewhere"
    elsewhere.mkdir()
    shutil.chown(elsewhere, "once")
    assert_refuses_to_start(elsewhere)
    (DATA / "once-data").rename(elsewhere / "once-data")
    assert not claim(elsewhere)


def test_removing_the_marker_allows_one_new_store(new_machine):
    assert claim()
    shutil.rmtree(DATA / "once-data")
    MARKER.unlink()
    assert claim()
    assert MARKER.exists()


def test_serving_from_memory_does_not_use_up_the_first_start(new_machine):
    with service(flags=MEMORY_ONLY):
        pass
    assert claim()


def test_an_upgrade_from_the_first_release_protects_a_store_that_it_cannot_see(script):
    script("postinst", "configure", "0.1.0")
    assert_refuses_to_start()


def test_an_install_beside_the_data_of_a_purged_package_protects_that_data(script):
    assert claim()
    MARKER.unlink()
    script("postinst", "configure", "")
    with empty_volume(DATA):
        assert_refuses_to_start()


@pytest.mark.parametrize("old_version", ["", "0.2.0"])
def test_an_install_or_a_later_upgrade_leaves_the_first_start_open(script, old_version):
    script("postinst", "configure", old_version)
    assert claim()


def test_the_scripts_restart_on_an_upgrade_and_stop_on_removal(script):
    assert script("postinst", "configure", "") == []
    assert script("postinst", "configure", "0.2.0") == ["try-restart once-server.service"]
    assert script("prerm", "upgrade", "0.3.0") == []
    assert script("prerm", "remove") == ["stop once-server.service"]


def test_the_scripts_leave_the_service_alone_when_policy_forbids(script):
    assert script("postinst", "configure", "0.2.0", policy=101) == []
    assert script("prerm", "remove", policy=101) == []


def test_a_failing_systemctl_does_not_fail_the_scripts(script):
    assert script("postinst", "configure", "0.2.0", systemctl=1)
    assert script("prerm", "remove", systemctl=1)
    assert script("postrm", "remove", systemctl=1) == []
