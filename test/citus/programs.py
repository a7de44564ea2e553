"""The console's two programs, against a cluster."""

import contextlib
import http.cookiejar
import json
import re
import shutil
import subprocess
import urllib.parse
import urllib.request

import tap
from calls import admit, expect, grant, stock
from nodes import HERE, Cluster

CONSOLE = HERE.parents[1] / "console"


@contextlib.contextmanager
def program(c, name, role, *options):
    address = f"postgresql://{role}@/postgres?host={c.host(0)}&port=5432"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = ["node", CONSOLE / "dist/main.js", name, address, *options]
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def mcp(c, tenant):
    with program(c, "mcp", "agent", "--context", c.context(tenant), "--task", "chat") as server:

        def ask(method, **params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            return server.stdout.readline()

        def call(order, amount):
            return ask("tools/call", name="refund", arguments={"order": order, "amount": amount})

        client = {"name": "test", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        expect(
            "the MCP server",
            (ask("tools/list"), '"refund"...'),
            (call(1, 80), "80..."),
            (call(1, 70), 'already_done..."isError":true'),
            (call(0, 900), "review..."),
            (c.value("SELECT sum(amount) FROM refunds"), "80"),
        )


def review_page(c, tenant):
    held = admit(c, tenant, 0, 901, "'page'", "id")
    with program(c, "review", "reviewer", "--port", "0", "--allow-trust") as server:
        site = next(m[0] for line in server.stderr if (m := re.search(r"http://[\d.:]+", line)))
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        browser = urllib.request.build_opener(cookies, urllib.request.ProxyHandler({}))

        def page(path, **form):
            data = urllib.parse.urlencode(form).encode() if form else None
            with browser.open(urllib.request.Request(site + path, data, {"Origin": site})) as reply:
                return reply.read().decode()

        queue = page("/sign-in", role="reviewer", password="", zone="UTC")
        hold = page(f"/holds/{held}")
        page(f"/holds/{held}/approve", token=re.findall(r'name="token" value="(.*?)"', hold)[0])
        expect(
            "the review page",
            (queue, f"{held}..."),
            (hold, "901..."),
            (c.value("SELECT count(*) FROM refunds WHERE amount = 901"), "1"),
            (page("/history"), f"{held}..."),
            (page(f"/history/{held}"), "901..."),
            (page("/overview"), "efund..."),
        )


def run():
    if not shutil.which("npm"):
        tap.check("the console # SKIP it needs npm", [])
        return
    subprocess.run([CONSOLE / "build"], check=True)
    with Cluster("text") as c:
        c.distribute()
        c.sql("SELECT define_refund('1'), gate_grant('refund', 'reviewer', 'audit')")
        grant(c, "refund")
        stock(c, ["acme"])
        mcp(c, "acme")
        review_page(c, "acme")
