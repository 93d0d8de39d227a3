"""Real results, old and new, fit the published JSON Schema."""

import json
from pathlib import Path

import pytest
from cli import installed
from jsonschema import Draft202012Validator
from results.saved import SAVED

import warpcount
from warpcount.results.documents import encode_result, read_result

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def validator():
    return Draft202012Validator(warpcount.schema())


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_saved_result_fits_as_it_was_saved_and_as_it_is_saved_today(validator, path):
    for data in (path.read_bytes(), encode_result(read_result(path))):
        validator.validate(json.loads(data))


def test_fresh_results_with_advice_fit(validator):
    tiled = warpcount.load(ROOT / "examples" / "transpose.cu").kernel("tiled")
    launch = (32, 32), (32, 8), [None, None, 1024]
    for result in (tiled.count(*launch, memory=True, advice=True), tiled.time(*launch)):
        assert result.advice
        validator.validate(json.loads(encode_result(result)))


def test_the_command_prints_a_schema_that_describes_its_keys_and_refuses_other_results():
    printed = json.loads(installed.warpcount("schema", "count").stdout)
    assert "mangled" in printed["$defs"]["LaunchResult"]["properties"]["kernel"]["description"]
    count, time = (json.loads(path.read_bytes()) for name in ("count", "time") for path in SAVED if path.stem == name)
    fits = Draft202012Validator(printed).is_valid
    assert (fits(count), fits(time), fits(count | {"certainty": "sure"})) == (True, False, False)
    with pytest.raises(warpcount.InputError, match="Give one of count"):
        warpcount.schema("counts")


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs" / "schema.json").read_text())
    Draft202012Validator.check_schema(published)
    assert published == warpcount.schema(), "run: warpcount schema > docs/schema.json"
