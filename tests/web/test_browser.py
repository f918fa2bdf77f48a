"""The whole job in real Chromium, against `papilla up`."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from papilla.operations.demo import write_cohort
from tests.web.dashboards import PASSWORD
from tests.web.serving import start_up

PATIENCE = 180_000  # ms; a first run compiles kernels


@pytest.fixture
def page():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on the PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: faults.append(line.text) if line.type == "error" else None)
        yield page
    assert faults == []  # a breach of the content security policy would be among them


def tab_to(page, control):
    expect(control).to_be_enabled()
    page.wait_for_load_state()
    for _ in range(120):
        if control.evaluate("control => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard cannot reach {control}")


def press(page, role, name):
    tab_to(page, page.get_by_role(role, name=name).first)
    page.keyboard.press("Enter")


def enter(page, fields):
    for label, text in fields.items():
        tab_to(page, page.get_by_label(label))
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.type(text)
    page.keyboard.press("Enter")


def expect_heading(page, text):
    expect(page.get_by_role("heading", level=1)).to_contain_text(text)
    page.wait_for_load_state()


@pytest.mark.slow
def test_a_researcher_does_the_whole_job_by_keyboard(laptop, page, edema_cohort, tmp_path):
    page.goto(start_up(laptop)[2])
    enter(page, {"Name": "lead", "Password": PASSWORD, "Once more": PASSWORD})
    press(page, "button", "Log out")
    expect_heading(page, "Log in")
    enter(page, {"Name": "lead", "Password": PASSWORD})

    press(page, "link", "Add a dataset")
    tab_to(page, chooser := page.get_by_label("Choose a folder"))
    chooser.set_input_files(edema_cohort)
    expect(page.locator("#preview")).to_contain_text("12 positive")
    press(page, "button", "Add the photographs")
    expect(page.get_by_role("navigation", name="Dataset")).to_be_visible()
    press(page, "link", "Train a model")
    press(page, "button", "Start training")
    expect_heading(page, "edema:1")
    expect(page.get_by_role("img", name=re.compile("^ROC curve"))).to_be_visible()

    press(page, "link", "Scoring")
    tab_to(page, chooser := page.get_by_label("Choose files"))
    chooser.set_input_files(next(write_cohort(tmp_path, "edema", 1, 500).glob("edema/*.jpg")))
    press(page, "button", "Score the photographs")
    expect(page.get_by_role("row").last).to_contain_text(re.compile(r"synthetic-501.jpg[\s\S]*%"))
    page.wait_for_function("() => document.querySelector('tbody img').naturalWidth > 0")

    press(page, "link", "synthetic-501.jpg")
    expect(page.locator("#disc-facts")).to_contain_text("Found at")
    expect(page.get_by_role("columnheader", name="Feature")).to_be_visible()
    press(page, "button", "Positive")
    expect(page.get_by_text("Edema changed from none to positive")).to_contain_text("lead")
    press(page, "button", "Correct the disc")
    before = float(page.get_by_label("Centre x").input_value())
    page.keyboard.press("Shift+ArrowRight")
    moved = float(page.get_by_label("Centre x").input_value())
    enter(page, {"Diameter": "120"})
    assert moved > before
    expect(page.locator("#disc-facts")).to_contain_text(re.compile("Placed by a .* 120 pixels"))
    expect(page.locator("#scores")).to_contain_text("edema:1")
