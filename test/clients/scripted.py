"""A stand-in for a model's API, on localhost. Its responses are scripted; no model is asked."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class AnthropicApi:
    provider = "anthropic"
    path = "/v1/messages"

    @staticmethod
    def settings(url):
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "scripted"}

    @staticmethod
    def call(arguments, truncated=False):
        """The arguments are JSON text, and go in byte for byte."""
        block = {"type": "tool_use", "id": "toolu_1", "name": "refund", "input": "ARGUMENTS"}
        reason = "max_tokens" if truncated else "tool_use"
        body = {"type": "message", "role": "assistant", "stop_reason": reason, "content": [block]}
        return json.dumps(body).replace('"ARGUMENTS"', arguments)

    @staticmethod
    def refusal():
        return json.dumps({"role": "assistant", "stop_reason": "refusal", "content": []})


class OpenAiApi:
    provider = "openai_chat"
    path = "/v1/chat/completions"

    @staticmethod
    def settings(url):
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "scripted"}

    @staticmethod
    def completion(reason, **message):
        choice = {"index": 0, "finish_reason": reason, "message": {"role": "assistant", **message}}
        return json.dumps({"object": "chat.completion", "choices": [choice]})

    def call(self, arguments, truncated=False):
        function = {"name": "refund", "arguments": arguments}
        calls = [{"type": "function", "id": "call_1", "function": function}]
        return self.completion("length" if truncated else "tool_calls", tool_calls=calls)

    def refusal(self):
        return self.completion("stop", refusal="I cannot help with that.")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(json.loads(request))
        if self.path != self.server.api.path or not self.server.script:
            self.send_error(400, "not in the script")
            return
        answer = self.server.script.pop(0)
        body = (answer() if callable(answer) else answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class ScriptedServer(HTTPServer):
    """Answers from "script": bodies, or functions that return one. Keeps "requests"."""

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), Handler)
        self.api = api
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        threading.Thread(target=self.serve_forever, daemon=True).start()
