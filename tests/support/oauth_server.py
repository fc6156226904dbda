"""An MCP server behind its own OAuth authorization server: `oauth_server.py --http PORT`.

Its one client is "app" with the secret "open-sesame". The prompt `token` answers with the token
that it was called with, and `revoke` ends that token.
"""

import base64
import itertools
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ORIGIN = f"http://127.0.0.1:{sys.argv[-1]}"
CLIENT = "Basic " + base64.b64encode(b"app:open-sesame").decode()
numbers, valid = itertools.count(1), set()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if "oauth-protected-resource" in self.path:
            self.reply(200, {"resource": f"{ORIGIN}/mcp", "authorization_servers": [ORIGIN]})
        elif "oauth-authorization-server" in self.path:
            endpoints = {
                f"{each}_endpoint": f"{ORIGIN}/{each}" for each in ("authorization", "token")
            }
            self.reply(200, {"issuer": ORIGIN, "response_types_supported": ["code"], **endpoints})
        else:
            self.reply(405, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        credential = self.headers.get("Authorization", "")
        if self.path == "/token":
            self.issue(credential, body)
        elif (token := credential.removeprefix("Bearer ")) in valid:
            self.serve(json.loads(body), token)
        else:
            self.reply(401, {"error": "invalid_token"})

    def issue(self, credential, form):
        if credential != CLIENT or b"grant_type=client_credentials" not in form:
            self.reply(401, {"error": "invalid_client"})
        else:
            valid.add(token := f"token-{next(numbers)}")
            self.reply(200, {"access_token": token, "token_type": "Bearer", "expires_in": 3600})

    def serve(self, request, token):
        if request.get("params", {}).get("name") == "revoke":
            valid.remove(token)
        result = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"prompts": {}}},
            "prompts/list": {"prompts": [{"name": "token"}, {"name": "revoke"}]},
            "prompts/get": {"messages": [{"role": "user", "content": token}]},
        }.get(request["method"])
        body = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        self.reply(200, {"jsonrpc": "2.0", "id": request.get("id"), **body})

    def reply(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        if status == 401:
            self.send_header("WWW-Authenticate", "Bearer")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[-1])), Handler).serve_forever()
