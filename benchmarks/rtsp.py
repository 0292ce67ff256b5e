"""A real RTSP server on the loopback address, for the benchmarks and the tests. It needs MediaMTX and ffmpeg."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

USER, PASSWORD = "operator", "opensesame"


class RtspServer(ExitStack):
    def __init__(self, folder):
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.address = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{self._port}/camera"
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": USER, "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
            ],
            "paths": {"camera": {}},
        }
        self._settings = Path(folder, "mediamtx.yml")
        self._settings.write_text(json.dumps(settings))
        self._server = None
        self.restart()

    def restart(self):
        if self._server:
            self._server.kill()
            self._server.wait()
        self._server = self._started("mediamtx", self._settings)
        while self._server.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self._port)):
                return
            time.sleep(0.05)
        raise RuntimeError("MediaMTX did not start")

    def publish(self, video, *, loop=False):
        """Plays an H.264 file in real time. Returns the process that sends it."""
        source = ["-stream_loop", -1 if loop else 0, "-re", "-i", video]
        target = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.address]
        return self._started("ffmpeg", "-nostdin", "-loglevel", "fatal", *source, *target)

    def _started(self, *command):
        process = self.enter_context(subprocess.Popen(list(map(str, command))))
        self.callback(process.kill)
        return process
