"""The findings of `check` as SARIF 2.1.0, which code scanning and editors read."""

import json
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from warpcount.report.findings import whereabouts
from warpcount.results.check import CheckResult, Finding, Participant
from warpcount.results.common import Document, SourceLine, users_line

_RULES = {
    "race": "Two accesses to the same bytes, at least one a write, with nothing to order them.",
    "bounds": "An access outside its buffer, or a misaligned one.",
    "uninitialized": "A read of memory that nothing has written, whose value matters.",
    "barrier": "A misused barrier, warp mask or shuffle.",
    "leak": "Memory that is never freed.",
}

Json = dict[str, Any]


def to_sarif(result: Document) -> str:
    assert isinstance(result, CheckResult)
    rules = [{"id": kind, "shortDescription": {"text": text}} for kind, text in _RULES.items()]
    troubles = [("error", text) for text in (result.stopped, *(fault.message for fault in result.faults)) if text]
    notifications = [*troubles, *(("note", note) for note in result.notes)]
    run = {
        "tool": {"driver": {"name": "warpcount", "version": version("warpcount"), "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": not troubles,
                "toolExecutionNotifications": [
                    {"level": level, "message": _text(text)} for level, text in notifications
                ],
            }
        ],
        "results": [
            *map(_result, result.findings),
            *(_result(finding) | {"suppressions": [{"kind": "external"}]} for finding in result.suppressed),
        ],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(finding: Finding) -> Json:
    where = whereabouts(finding)
    related = [location for one in finding.participants if (location := _location_of(one))]
    lines = [line for line in (*finding.source[::-1], finding.python_line) if line]
    line = next((line for line in lines if not line.file.startswith("<")), lines[0] if lines else None)
    location = _location(line) if line else {}
    if finding.kernel:
        location["logicalLocations"] = [
            {"name": finding.demangled, "decoratedName": finding.kernel, "kind": "function"}
        ]
    return {
        "ruleId": finding.kind,
        "ruleIndex": list(_RULES).index(finding.kind),
        "level": "warning" if finding.kind == "leak" else "error",
        "message": _text(f"{finding.title}{f' ({where})' * bool(where)}. {finding.message} {finding.mend}"),
        "locations": [location] * bool(location),
        "relatedLocations": [{"id": number, **location} for number, location in enumerate(related)],
    }


def _location_of(one: Participant) -> Json | None:
    line = users_line(one.source)
    return _location(line) | {"message": _text(f"{one.actor} {one.action}")} if line else None


def _location(line: SourceLine) -> Json:
    file = {"uri": quote(line.file, errors="replace")}
    return {"physicalLocation": {"artifactLocation": file, "region": {"startLine": max(line.line, 1)}}}


def _text(text: str) -> Json:
    """Square brackets would make a link, and braces a placeholder."""
    return {"text": text.translate({ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"})}
