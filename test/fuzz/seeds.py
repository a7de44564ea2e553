"""Writes a target's seeds, which are the string literals of our own tests and examples.

seeds.py TARGET FOLDER fills FOLDER/corpus, and FOLDER/pieces with JSON values and members for the
mutator, one a line.
"""

import hashlib
import json
import re
import sys
from itertools import pairwise
from pathlib import Path

LITERAL = re.compile(r"--[^\n]*|'((?:[^']|'')*)'|\$\$(\s*[\[{].*?)\$\$", re.S)
PROVIDERS = ["openai_chat", "openai_responses", "anthropic", "gemini", "bedrock", "ollama", "mcp"]
KEYWORDS = re.compile(
    r'"(type|properties|items|enum|const|\$ref|\$schema|\w+Of|not|if|m(in|ax)\w+)"'
)
EDGES = [
    "0",
    "-0",
    "-1",
    "0.001",
    "1e30",
    "1e999",
    "1e-999",
    "2147483648",
    "9223372036854775808",
    "-9223372036854775808",
    '"\\u0000"',
    '"\\ud800"',
    '"\\ud83d\\ude00"',
    '"#"',
    '"~/"',
    '"NaN"',
    '"-0.10"',
    '"9999-12-31T23:59:60-15:59"',
    '"0000-01-01"',
    '{"$ref":"#"}',
    "[[]]",
    '{"":{}}',
]
PROPOSALS = [
    '{"order_id": "a", "amount": 19.99, "revision": 1, "currency": "USD", "status": "paid"}',
    '{"order_id": "b", "amount": "5.10", "lines": [{"item": "1", "qty": 2}, {"item": "2"}]}',
    '{"order_id": "a", "amount": 1, "due": "2026-01-31", "at": "2026-03-01T09:15:00Z", "note": "a"}',
    '{"order_id": "a", "amount": 60, "id": "123e4567-e89b-02d3-f456-426614174000", "extra": [{}]}',
    '```json\n{"order_id": "theirs", "amount": 1, "urgent": true, "tags": {"a": 1.0}}\n```',
]


def literals(*globs):
    for path in sorted(path for glob in globs for path in Path().glob(glob)):
        for quoted, dollar_quoted in LITERAL.findall(path.read_text()):
            if quoted or dollar_quoted:
                yield quoted.replace("''", "'") or dollar_quoted


def parsed(text):
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def seeds(target):
    if target == "format":
        return literals("sql/format.sql", "sql/pattern.sql")
    if target == "pattern":
        return map("\n".join, pairwise(literals("sql/pattern.sql", "sql/format.sql")))
    if target == "proposal":
        return [*PROPOSALS, *literals("sql/parser.sql", "sql/provider_read.sql", "sql/values.sql")]
    if target == "response":
        bodies = [
            text
            for text in literals("test/fixtures/responses.sql", "sql/provider_*.sql")
            if "{" in text
        ]
        return (f"{n}{body}" for body in bodies for n in range(len(PROVIDERS)))
    if target == "schema":
        texts = literals("sql/schema_*.sql", "sql/mutate.sql", "sql/*_tool.sql", "examples/*/*.sql")
        return (
            json.dumps([parsed(schema), documents if isinstance(documents, list) else [documents]])
            for schema, following in pairwise(texts)
            if KEYWORDS.search(schema) and parsed(schema)
            for documents in [parsed(following)]
        )
    sys.exit(f'there is no target "{target}"')


def pieces(value):
    yield json.dumps(value)
    if isinstance(value, dict):
        for name, member in value.items():
            yield f":{json.dumps(name)}:{json.dumps(member)}"
            yield from pieces(member)
    elif isinstance(value, list):
        for element in value:
            yield from pieces(element)


def main(target, folder):
    found = set()
    for seed in seeds(target):
        data = seed.encode()
        (folder / "corpus" / hashlib.sha1(data).hexdigest()).write_bytes(data)
        found.update(pieces(parsed(seed[1:] if target == "response" else seed)))
    short = sorted(piece for piece in found if len(piece) < 300)
    (folder / "pieces").write_text("\n".join(short + EDGES))


main(sys.argv[1], Path(sys.argv[2]))
