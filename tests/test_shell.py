"""Drives the shell through a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
import tty
from pathlib import Path

import pytest

ENTER, TAB, UP, CTRL_C, CTRL_D, CTRL_E, CTRL_R = "\r", "\t", "\x1b[A", "\x03", "\x04", "\x05", "\x12"
WIDTH = 90


class Terminal:
    def __init__(self, command, environment):
        self._screen, keyboard = pty.openpty()
        fcntl.ioctl(keyboard, termios.TIOCSWINSZ, struct.pack("4H", 24, WIDTH, 0, 0))
        streams = {"stdin": keyboard, "stdout": keyboard, "stderr": keyboard}
        self.process = subprocess.Popen(["setsid", "--ctty", *command], env=environment, **streams)
        os.close(keyboard)
        self._unread = b""
        self.expect("lakebed> ")

    def type(self, keys, *, at_once=False):
        deadline = time.monotonic() + 60
        while not at_once and not self._waits_for_a_key():
            assert time.monotonic() < deadline
            time.sleep(0.002)
        os.write(self._screen, keys.encode())

    def _waits_for_a_key(self):
        """The prompt appears a moment before the editor takes the keyboard over."""
        is_raw = not termios.tcgetattr(self._screen)[tty.LFLAG] & termios.ICANON
        return is_raw and "State:\tS" in Path(f"/proc/{self.process.pid}/status").read_text()

    def expect(self, pattern):
        """Waits for the pattern, and returns what was printed up to its end."""
        deadline = time.monotonic() + 60
        while not (found := re.search(pattern.encode(), self._unread)):
            assert select.select([self._screen], [], [], max(0, deadline - time.monotonic()))[0], self._unread
            self._unread += os.read(self._screen, 1 << 16)
        printed, self._unread = self._unread[: found.end()], self._unread[found.end() :]
        return printed.decode().replace("\r\n", "\n")

    def enter(self, keys):
        """Types the keys and Enter, and returns what was printed up to the next prompt."""
        self.type(keys + ENTER)
        return self.expect(r"\nlakebed\*?> ")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)


@pytest.fixture
def open_shell(program, warehouse, tmp_path):
    terminals = []

    def start(**variables):
        environment = {**os.environ, "TERM": "xterm", "HOME": str(tmp_path), "NO_COLOR": "1", **variables}
        environment.pop("LAKEBED_HISTORY", None)
        terminals.append(Terminal([program, "-w", warehouse], environment))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.close()


@pytest.fixture
def shell(open_shell):
    return open_shell()


def test_an_entry_ends_at_a_semicolon_outside_quotes_and_comments(shell):
    shell.enter(".format csv")
    assert '\n"a;\nb",42\n' in shell.enter(f"SELECT 'a;{ENTER}b', -- why;{ENTER}/* ;{ENTER}*/ 6 * 7; -- end")
    assert "\né;',$;\n" in shell.enter("SELECT e'é;\\'' AS a, $x$$;$x$ AS b;")


def test_an_earlier_line_of_the_entry_can_be_edited(shell):
    shell.type(f"SELECT 11{ENTER}* 2        {UP}")
    assert re.search(r"│ +222 │", shell.enter(f"1{CTRL_E};"))


def test_an_error_leaves_the_shell_open(shell):
    assert "nope does not exist" in shell.enter("FROM nope;")
    assert "There is no command .nope" in shell.enter(".nope")
    assert "UNDO TABLE" in shell.enter(".help")
    shell.type(CTRL_D)
    assert shell.process.wait(60) == 0


def test_completes_keywords_tables_and_columns(shell, fmt):
    shell.enter(f"CREATE TABLE invoices USING {fmt} AS SELECT 6 * 7 AS amount_net, 1 AS amount_gross;")
    assert re.search(r"│ +42 │", shell.enter(f"SELE{TAB} amo{TAB}n{TAB} FROM invo{TAB};"))
    shell.type(f"SELECT amount_{TAB}")
    shell.expect("amount_gross  amount_net")


def test_history_outlives_the_shell_but_keeps_no_secret(open_shell, tmp_path):
    first = open_shell()
    first.enter("SELECT 6 * 7;")
    first.enter(f"SELECT 11{ENTER}* 11;")
    first.enter("CREATE SECRET (TYPE s3, KEY_ID 'key', SECRET 'hunter2');")
    second = open_shell()
    assert re.search(r"│ +121 │", second.enter(UP))
    assert re.search(r"│ +42 │", second.enter(f"{CTRL_R}6{CTRL_E}"))
    assert "hunter2" not in (tmp_path / ".lakebed_history").read_text()


def test_a_result_fits_the_terminal(shell):
    printed = shell.enter("SELECT range, repeat('x', 200), 'y' FROM range(1000);")
    box = [line for line in printed.splitlines() if "│" in line]
    assert 10 < len(box) < 60 and 80 < max(map(len, box)) <= WIDTH
    assert "1000 rows" in printed


def test_ctrl_c_cancels_only_the_statement_whose_progress_is_shown(shell, fmt, con):
    shell.enter(f"CREATE TABLE t USING {fmt} AS SELECT 1::BIGINT AS id;")
    shell.enter("CREATE TEMP TABLE kept AS SELECT 6 * 7;")
    shell.type(f"INSERT INTO t FROM range(1000000000000) WHERE hash(range) % 100000 = 0;{ENTER}")
    shell.expect(r"\d+% ▕")
    shell.type(CTRL_C, at_once=True)
    assert "Interrupted" in shell.expect(r"\nlakebed> ")
    shell.type("DROP TABLE t")
    shell.expect("DROP TABLE t")
    shell.type(CTRL_C)
    shell.expect(r"\nlakebed> ")
    assert re.search(r"│ +42 │", shell.enter("FROM kept;"))
    assert con.execute("FROM t").fetchall() == [(1,)]


def test_leaving_rolls_an_open_transaction_back(shell, con):
    assert shell.enter("BEGIN; CREATE TABLE t (id INT);").endswith("lakebed*> ")
    shell.type(f"quit{ENTER}")
    shell.expect("rolled back")
    assert con.execute("SHOW TABLES").fetchall() == []


def test_colour_is_on_unless_no_color_is_set(open_shell):
    colour = re.compile(r"\x1b\[\d+m")
    assert colour.search(open_shell(NO_COLOR="").enter("SELECT 1; FROM nope;"))
    assert not colour.search(open_shell().enter("SELECT 1; FROM nope;"))
