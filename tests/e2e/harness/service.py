"""The ASP.NET Core fixture, and load for it on the loopback interface."""
import http.client
import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

from . import FIXTURES, built, dotnet, missing, run

SOURCE = FIXTURES / "profile" / "Service.cs"
CLIENTS = 4


def assembly():
    """Service.dll, which asks for the server GC, as a web project does."""
    found = sorted((dotnet.root() / "shared" / "Microsoft.AspNetCore.App").glob("*"))
    web = found[-1] if found else missing("ASP.NET Core")

    def compile_into(folder):
        listed = folder / "references.rsp"
        references = dotnet.references(dotnet.NEWEST) + [f"-r:{each}" for each in web.glob("*.dll")]
        listed.write_text("\n".join(f'"{reference}"' for reference in references))
        run(*dotnet.csc(), "-optimize", "-debug:portable", f"@{listed}",
            f"-out:{folder}/Service.dll", SOURCE, timeout=600)
        (folder / "Service.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
            "framework": {"name": "Microsoft.AspNetCore.App", "version": web.name},
            "configProperties": {"System.Globalization.Invariant": True,
                                 "System.GC.Server": True}}}))

    return built("service", [SOURCE], compile_into) / "Service.dll"


class Service(dotnet.DotnetProcess):
    def __init__(self, *prefix):
        """`prefix` is a command that is to start it, and passes its output to standard error."""
        self.unanswered = []
        super().__init__(*prefix, dotnet.host(), assembly(), ready="READY", cwd=assembly().parent,
                         stderr=subprocess.STDOUT if prefix else None)
        self.port = int(self.facts("READY")[0][0])

    def load(self, paths, rounds):
        """Each of several clients gets all the paths that often, and waits for the answers."""
        def client(_):
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
            try:
                for path in paths * rounds:
                    connection.request("GET", path)
                    answer = connection.getresponse()
                    answer.read()
                    assert answer.status == 200, (path, answer.status)
            finally:
                connection.close()

        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(client, range(CLIENTS)))

    def ask(self, path):
        """Sends a request, and waits for no answer."""
        self.unanswered.append(socket.create_connection(("127.0.0.1", self.port)))
        self.unanswered[-1].sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())

    def close(self):
        super().close()
        for connection in self.unanswered:
            connection.close()
