"""Timing commands, and a link that is slow."""

import asyncio
import re
import statistics
import tempfile
import threading
import time
from dataclasses import dataclass

from support.stack import BUILD, free_port, listens, sh, until


@dataclass
class Cost:
    seconds: float
    megabytes: float
    output: str
    cpu: float = 0


def timed(*command, **options):
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.monotonic()
        output = sh("/usr/bin/time", "-qf%M %U %S", "-o", usage.name, *command, **options)
        seconds = time.monotonic() - start
        kilobytes, user, system = map(float, usage.read().split())
        return Cost(seconds, kilobytes / 1024, output, user + system)


def imgctl(ws, *arguments, build=BUILD, status=0):
    return timed(build / "imgctl", "--json", *arguments, cwd=ws.path, env=ws.env, status=status)


def medians(rounds, *contenders):
    """Runs the contenders in turn, so that a noisy minute falls on all of them."""
    costs = [[contender() for contender in contenders] for _ in range(rounds)]
    return [
        Cost(
            statistics.median(c.seconds for c in own),
            max(c.megabytes for c in own),
            own[-1].output,
            statistics.median(c.cpu for c in own),
        )
        for own in zip(*costs, strict=True)
    ]


def report(what, value, target, detail=""):
    """The target is a comparison such as "<= 1.05"."""
    sign, bound = target.split()
    met = value <= float(bound) if sign == "<=" else value >= float(bound)
    print(
        f"{what}: {value:.2f} (target {target}: {'met' if met else 'MISSED'}) {detail}", flush=True
    )


def versus(ours, theirs):
    return f"[{ours.seconds:.3f} s against {theirs.seconds:.3f} s]"


class SlowLink:
    """Holds each request to a loopback port for 40 ms, and notes its first line."""

    def __init__(self, upstream):
        self.upstream, self.requests, port = upstream, [], free_port()
        self.host = f"127.0.0.1:{port}"
        threading.Thread(target=asyncio.run, args=[self.serve(port)], daemon=True).start()
        until(lambda: listens(port))

    async def serve(self, port):
        await (
            await asyncio.start_server(self.relay, "127.0.0.1", port, backlog=1024)
        ).serve_forever()

    async def relay(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.upstream)
        await asyncio.gather(
            self.pour(reader, far_writer), self.pour(far_reader, writer), return_exceptions=True
        )

    async def pour(self, reader, writer):
        try:
            while data := await reader.read(1 << 18):
                if line := re.match(rb"(GET|HEAD|POST|PUT|PATCH) /v2\S*", data):
                    self.requests.append(line[0].decode())
                    await asyncio.sleep(0.04)
                writer.write(data)
                await writer.drain()
        finally:
            writer.close()

    def count(self, pattern=""):
        return sum(bool(re.search(pattern, line)) for line in self.requests)
