# Usage: web.py CERTIFICATE KEY. Serves the files in /srv/www, and the repositories in /srv/git, over HTTPS.
import functools
import http.server
import os
import ssl
import subprocess
import sys


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        return self.do_POST() if ".git/" in self.path else super().do_GET()

    def do_POST(self):
        path, _, query = self.path.partition("?")
        variables = {"HTTP_" + name.upper().replace("-", "_"): value for name, value in self.headers.items()}
        variables.update(PATH=os.defpath, GIT_PROJECT_ROOT="/srv/git", GIT_HTTP_EXPORT_ALL="1", PATH_INFO=path)
        variables.update(QUERY_STRING=query, REQUEST_METHOD=self.command, CONTENT_TYPE=self.headers.get_content_type())
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = subprocess.check_output(["git", "http-backend"], env=variables, input=request)
        length = len(answer.partition(b"\r\n\r\n")[2])
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n" % length + answer)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(*sys.argv[1:])
server = http.server.ThreadingHTTPServer(("10.0.0.3", 443), functools.partial(Handler, directory="/srv/www"))
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
