"""A running pinfold-agent, and a client of its socket."""

import json
import os
import socket

from harness.kernel import PATIENCE, wait_until


def free_address():
    """One for metrics_address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return "%s:%d" % probe.getsockname()


class Agent:
    def __init__(self, node, socket_name="agent.sock"):
        self.path = str(node.dir / socket_name)
        node.configure(agent_socket=self.path)
        self.process = node.background(node.programs / "pinfold-agent")
        wait_until(lambda: "listening" in self.process.err or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.err

    def connect(self, uid=None):
        client = socket.socket(socket.AF_UNIX)
        if uid:
            os.seteuid(uid)
        try:
            client.connect(self.path)
        finally:
            os.seteuid(os.getuid())
        client.settimeout(PATIENCE)
        return client

    def send(self, request, uid=None):
        """The status and the decoded body of the response to these bytes."""
        with self.connect(uid) as client, client.makefile("rb") as response:
            client.sendall(request)
            status = int(response.readline().split()[1])
            headers = dict(line.decode().split(": ") for line in iter(response.readline, b"\r\n"))
            return status, json.loads(response.read(int(headers["Content-Length"])))

    def get(self, target, uid=None, status=200):
        answer = self.send(f"GET {target} HTTP/1.1\r\nHost: x\r\n\r\n".encode(), uid)
        assert answer[0] == status, answer
        return answer[1]
