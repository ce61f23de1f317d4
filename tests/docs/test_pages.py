"""What can be checked of the manual without running a model."""

import argparse
import re
import runpy
import tomllib
from importlib import import_module

import pytest

from saliency_ops.flows.options import read_settings
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.settings import AuditSettings, ScheduleSettings
from support import manual
from support.manual import ROOT


def prose(path):
    return manual.FENCED.sub("", path.read_text("utf-8"))


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link, as the file and the anchor that it leads to."""
    text = re.sub(r"`[^`\n]*`", "", prose(ROOT / page))
    for link in re.findall(r"\]\(([^)\s]+)\)", text) + re.findall(r'src="([^"]+)"', text):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            yield ((ROOT / page).parent / name if name else ROOT / page).resolve(), anchor


def examples(language):
    return [
        pytest.param(block.code, id=f"{page}-{number}")
        for page in manual.PAGES_WITH_EXAMPLES
        for number, block in enumerate(manual.blocks(page))
        if block.language == language
    ]


@pytest.mark.parametrize("page", manual.PAGES)
def test_every_link_and_anchor_leads_somewhere(page):
    broken = [
        (path, anchor) for path, anchor in links(page) if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert {path.resolve() for path in ROOT.glob("docs/**/*.md")} <= {path for path, _ in links("README.md")}


def test_the_files_that_a_newcomer_is_sent_to_exist():
    named = re.findall(
        r"`((?:saliency_ops|tasks|flows|sql|tests|docs|infra)/[\w./]*)`", manual.read("docs/development.md")
    )
    assert named and [name for name in named if "NAME" not in name and not (ROOT / name).exists()] == []


@pytest.mark.parametrize("name", ["commands.md", "explainers.md", "metrics.md", "views.md"])
def test_the_reference_says_what_the_code_does(name):
    page = ROOT / "docs" / "reference" / name
    assert "<!-- generated: " in page.read_text("utf-8")
    current = runpy.run_path(str(ROOT / "docs" / "generate.py"))["regenerated"](page)
    assert page.read_text("utf-8") == current, "Run: python docs/generate.py"


def test_every_example_names_its_language():
    languages = {block.language for page in manual.PAGES_WITH_EXAMPLES for block in manual.blocks(page)}
    assert languages == {"sh", "python", "sql", "toml", "text", "yaml"}


@pytest.mark.parametrize("code", [each for each in examples("sh") if re.search("^saliency ", each.values[0], re.M)])
def test_every_command_has_the_options_that_an_example_gives_it(code):
    """This covers the examples that cannot be run, too."""
    for name, *arguments in filter(None, map(manual.saliency_arguments, manual.commands(code))):
        parser = argparse.ArgumentParser(allow_abbrev=False)
        import_module(f"saliency_ops.flows.commands.{name}").configure(parser)
        assert parser.parse_known_intermixed_args(arguments)[1] == []


@pytest.mark.parametrize("code", [each for each in examples("toml") if "[project." not in each.values[0]])
def test_every_config_is_valid(code, tmp_path):
    (path := tmp_path / "audit.toml").write_text(code)
    keys = tomllib.loads(code)
    required = {"corpus": "reviews.csv", "model": "org/model"}
    flags = argparse.Namespace(config=str(path), **{key: required[key] for key in required.keys() - keys.keys()})
    settings = read_settings(flags, ScheduleSettings if "cron" in keys else AuditSettings)
    assert keys.keys() <= settings.model_fields_set
    assert len(parse_rules(settings)) >= len(keys.get("alert", []))
