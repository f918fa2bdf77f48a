// The form that adds a dataset: it shows what would be registered whenever a choice changes.

import { call, count, element } from "./api.js";
import { explain, fieldsOf } from "./forms.js";
import { beginUpload, sendFile } from "./upload.js";

const preview = document.getElementById("preview");
const confirm = document.getElementById("confirm");
const form = confirm.form;
const invitation = preview.firstElementChild;
const nameField = form.elements.name;
let latest = 0;
let suggested = "";

const capitalise = (text) => text[0].toUpperCase() + text.slice(1).replaceAll("_", " ");
const optionText = (name, value) =>
  [...form.elements[name].options].find((option) => option.value === value)?.text;

function describe(found) {
  const parts = [
    element("p", "", element("b", "figure", count(found.photographs, "photograph"))),
    element("p", "quiet", `Recognised as: ${optionText("source", found.source)}`),
  ];
  const labels = Object.entries(found.labels);
  for (const [finding, numbers] of labels) {
    const title = optionText("target", finding)?.split(":")[0] ?? "Labels";
    const tallies = ["positive", "negative"].flatMap((sign) => [
      element("span", `dot ${sign}`),
      `${numbers[sign].toLocaleString("en-GB")} ${sign}`,
    ]);
    parts.push(element("p", "tally", element("b", "", title), ...tallies));
  }
  if (!labels.length) parts.push(element("p", "notice", "No labels: for scoring, not training."));
  for (const [kind, number] of Object.entries(found.problem_counts)) {
    const items = found.problems
      .filter((problem) => problem.kind === kind)
      .map(({ file, reason }) => element("li", "", element("b", "", file), `: ${reason}`));
    if (number > items.length) items.push(element("li", "", `and ${number - items.length} more`));
    const summary = element("summary", "", `${capitalise(kind)}: ${number.toLocaleString("en-GB")}`);
    parts.push(element("details", "notice caution", summary, element("ul", "", ...items)));
  }
  return parts;
}

function suggestName({ path }) {
  const { first, roots } = form.querySelector("[data-dropzone] [name=upload]").dataset;
  const own = path?.split("/").findLast(Boolean) ?? (roots === "1" ? first.split("/")[0] : "");
  if (nameField.value !== suggested) return;
  nameField.value = suggested = own.replace(/\.(zip|csv|txt)$/i, "").slice(0, 100).trim();
}

async function stageUrls() {
  const { _urls: list } = form.elements;
  const field = list.closest("fieldset").querySelector("[name=upload]");
  if (list.value.trim()) field.value ||= await beginUpload();
  if (field.value) await sendFile(field.value, "urls.csv", new Blob([list.value]));
}

async function update() {
  const turn = ++latest;
  let shown = [invitation];
  let ready = false;
  confirm.disabled = true;
  try {
    if (form.elements._way.value === "urls") await stageUrls();
    const { name, meaning, ...source } = fieldsOf(form);
    if (source.upload || source.path) {
      preview.replaceChildren(element("p", "quiet", "Looking at the files…"));
      suggestName(source);
      shown = describe(await call("POST", "/api/v1/previews", source));
      ready = true;
    }
  } catch (fault) {
    shown = [element("p", "notice bad", explain(form, fault))];
  }
  if (turn !== latest) return;
  preview.replaceChildren(...shown);
  confirm.disabled = !ready;
}

function showWay() {
  for (const part of form.querySelectorAll("[data-way]")) {
    part.hidden = part.disabled = part.dataset.way !== form.elements._way.value;
  }
}

form.addEventListener("change", ({ target }) => {
  showWay();
  if (target.name && !["name", "meaning"].includes(target.name)) update();
});

form.addEventListener("input", async ({ target }) => {
  // What is confirmed must be what was previewed.
  if (!["name", "meaning"].includes(target.name)) confirm.disabled = true;
  if (target.name !== "path") return;
  const { items } = await call("GET", `/api/v1/folders?${new URLSearchParams({ path: target.value })}`);
  target.list.replaceChildren(...items.map(({ path }) => new Option("", path)));
});

// An edit that is undone fires no change.
form.addEventListener("focusout", ({ target }) => {
  if (confirm.disabled && preview.querySelector(".figure") && target.name) update();
});

showWay();
