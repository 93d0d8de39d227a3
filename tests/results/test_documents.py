import json

import msgspec
import pytest
from report import made_up
from results.saved import SAVED

from warpcount import InputError
from warpcount.results.documents import (
    MODULES,
    decode_result,
    encode_result,
    json_pieces,
    looks_like_result,
    read_result,
)
from warpcount.results.launch import TOTAL

LAUNCH = encode_result(made_up.launch())


def holds(now, then):
    """Later releases may add keys, but must keep every old one with its value."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_each_kind_of_result_has_a_saved_example():
    assert {json.loads(path.read_bytes())["command"] for path in SAVED} == set(MODULES)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_saved_result_opens_whole(path):
    result = read_result(path)
    assert holds(json.loads(encode_result(result)), json.loads(path.read_bytes()))
    assert len(repr(result)) < 300


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_result_prints_as_plain_text_and_saves_itself(path, tmp_path, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    result = read_result(path)
    assert "\n" in str(result) and "\x1b" not in str(result)
    result.save(tmp_path / "again.json")
    assert read_result(tmp_path / "again.json") == result


def test_totals_past_64_bits_survive():
    result = msgspec.structs.replace(made_up.launch(), metrics={TOTAL: 2**80 + 1})
    assert decode_result(encode_result(result), "saved.json") == result


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_reformatted_copy_is_the_same_result(encoding):
    pretty = json.dumps(json.loads(LAUNCH), indent=2, sort_keys=True).replace("\n", "\r\n")
    data = pretty.encode(encoding)
    assert looks_like_result(data[:64])
    assert decode_result(data, "saved.json") == made_up.launch()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "damaged"),
        (LAUNCH[:-100], "damaged"),
        (bytes(range(256)), "damaged"),
        (b'{"a":' * 100_000, "damaged"),
        (b"[1, 2]", "not a warpcount result"),
        (b'{"schema": 1, "command": "count"}', "missing required field `kernel`"),
        (LAUNCH.replace(b'"exact"', b'"\xff"'), "damaged"),
        (LAUNCH.replace(b'"schema":1', b'"schema":2'), "Upgrade warpcount"),
    ],
    ids=range(8),
)
def test_anything_else_gets_a_message(data, message):
    with pytest.raises(InputError, match=f"saved.json.*{message}"):
        decode_result(data, "saved.json")


def test_repr_is_one_line_with_the_answer():
    assert repr(made_up.launch()) == (
        "<LaunchResult demangled='kernel' arch='sm_90' grid=(1, 1, 1) block=(32, 1, 1) certainty='exact' "
        "metrics={'smsp__inst_executed.sum': 180, ...} instructions=(40 items)>"
    )


def test_a_long_result_is_written_in_small_pieces():
    result = made_up.launch(5000)
    pieces = list(json_pieces(result))
    assert b"".join(pieces) == msgspec.json.encode(result) + b"\n"
    assert max(map(len, pieces)) < sum(map(len, pieces)) // 4
