"""Runs work in other processes. They are forked from one that has loaded Lakebed, so each starts in milliseconds."""

import multiprocessing
import os
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

TIMEOUT = 600

_context = multiprocessing.get_context("forkserver")


def _run(environment, work, *arguments):
    # The server that forks us has the environment of the test that started it.
    os.environ.clear()
    os.environ.update(environment)
    work(*arguments)


class Child:
    """Calls `work(pipe, *arguments)`, a function of `support.workloads`, in a new process. Leaving `with` kills it."""

    def __init__(self, work, *arguments):
        _context.set_forkserver_preload(["support.workloads"])
        search_path = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
        with mock.patch.dict(os.environ, PYTHONPATH=search_path):
            forkserver.ensure_running()
        self.pipe, theirs = _context.Pipe()
        self.process = _context.Process(target=_run, args=(dict(os.environ), work, theirs, *arguments), daemon=True)
        self.process.start()
        theirs.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def receive(self):
        """The next thing that it sends. Raises EOFError if it has ended."""
        assert self.pipe.poll(TIMEOUT), "the process hangs"
        return self.pipe.recv()

    def remaining(self):
        """All that it sends until it ends."""
        messages = []
        try:
            while True:
                messages.append(self.receive())
        except EOFError:
            self.process.join()
            return messages

    def kill(self):
        self.process.kill()
        self.process.join()


def race(work, arguments):
    """Runs `work` once for each tuple of arguments. They start together once each has said that it is ready."""
    children = [Child(work, *each) for each in arguments]
    try:
        for child in children:
            child.receive()
        for child in children:
            child.pipe.send("go")
        for child in children:
            child.remaining()
        assert [child.process.exitcode for child in children] == [0] * len(children)
    finally:
        for child in children:
            child.kill()
