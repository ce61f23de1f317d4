"""A worker that fails on demand, for the pool's tests."""

import os


class Flaky:
    def __init__(self, folder):
        self.folder = folder

    def work(self, name, failures, how):
        log = self.folder / name
        with log.open("a") as file:
            print(os.getpid(), os.environ["HOME"], file=file)
        if len(log.read_text().splitlines()) <= failures:
            if how == "die":
                os._exit(1)
            raise ValueError("no luck")
