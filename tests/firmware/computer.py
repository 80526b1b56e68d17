"""The host's time, made the emulator's: a wait runs the board, so no test hangs on the machine's load."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import serial

from rivertemp_pipeline.logger import link, pull
from rivertemp_pipeline.logger.protocol import BAUD


class Computer:
    def __init__(self, monkeypatch):
        self.rigs, self.connected, self.waited_s = {}, None, 0.0
        began = datetime.now(UTC)
        calendar = SimpleNamespace(
            now=lambda _: began + timedelta(seconds=self.waited_s), fromtimestamp=datetime.fromtimestamp
        )
        monkeypatch.setattr(link, "datetime", calendar)
        monkeypatch.setattr(link, "serial", SimpleNamespace(Serial=self.open_port))
        for module in (link, pull):
            monkeypatch.setattr(module, "time", self)

    def monotonic(self):
        return self.waited_s

    def sleep(self, seconds, until_heard=False):
        if self.connected:
            before = self.connected.order("report")["seconds"]
            seconds = self.connected.order("talk", seconds, int(until_heard))["seconds"] - before
        self.waited_s += seconds

    def open_port(self, name, baud=BAUD, *, timeout, **options):
        port = Port(name, baud, timeout=0, **options)
        port.computer, port.patience_s, self.connected = self, timeout, self.rigs[name]
        return port


class Port(serial.Serial):
    """pyserial on the rig's pty, whose read waits in the emulator's time."""

    def read(self, size=1):
        if (data := super().read(size)) or not size:
            return data
        self.computer.sleep(self.patience_s, until_heard=True)
        return super().read(size)

    def __exit__(self, *error):
        self.close()
        self.computer.connected.order("report")  # the rig sees the port closed before it is opened again
        self.computer.connected = None
