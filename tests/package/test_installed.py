"""The service of the installed .deb. .ci/checks/41-deb installs it and runs this as root."""

import configparser
import pwd
import subprocess
from pathlib import Path

from servers import serving

UNIT = "/lib/systemd/system/once-server.service"


def test_systemd_accepts_the_unit():
    result = subprocess.run(["systemd-analyze", "verify", UNIT], capture_output=True, check=True)
    assert b"once-server" not in result.stderr


def test_a_token_is_spent_once_across_a_restart_of_the_units_command():
    unit = configparser.ConfigParser()
    unit.read(UNIT)
    program, *arguments = unit["Service"]["ExecStart"].split()
    user = unit["Service"]["User"]
    as_user = ["setpriv", "--reuid", user, "--regid", unit["Service"]["Group"], "--clear-groups"]
    folder = Path("/var/lib", unit["Service"]["StateDirectory"])

    def redis_cli(server, *words):
        command = ["redis-cli", "-h", "127.0.0.1", "-p", str(server.port), *words]
        return subprocess.check_output(command, text=True).strip()

    with serving(Path(program), folder, arguments, as_user) as server:
        token = redis_cli(server, "ONCE.ISSUE", "ann", "300000")
        assert redis_cli(server, "ONCE.CONSUME", token, "ann") == "1"
        assert server.stop() == 0
    with serving(Path(program), folder, arguments, as_user) as server:
        assert redis_cli(server, "ONCE.CONSUME", token, "ann") == "0"
    assert (folder / "once-data").stat().st_uid == pwd.getpwnam(user).pw_uid != 0


def test_the_configuration_is_private():
    assert Path("/etc/once/once.conf").stat().st_mode & 0o007 == 0
