// The form that adds a dataset: it shows what would be registered whenever a choice changes.

import { call, count, element } from "./api.js";
import { explain, fieldsOf } from "./forms.js";
import { beginUpload, sendFile } from "./upload.js";

const preview = document.getElementById("preview");
const confirm = document.getElementById("confirm");
const form = confirm.form;
const invitation = preview.firstElementChild;
const nameField = form.elements.name;
const urls = form.elements._urls;
const TYPING_PAUSE = 600; // ms
let latest = 0;
let asked = null; // the choices of the latest preview, unless that failed
let ready = false;
let staging = Promise.resolve();
let typing;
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
  // Never a name that is taken: two cohorts' folders may both be called "images".
  const taken = new Set([...nameField.list.options].map((option) => option.value));
  const stem = own.replace(/\.(zip|csv|txt)$/i, "").slice(0, 92).trim();
  suggested = stem;
  for (let number = 2; taken.has(suggested); number++) suggested = `${stem}-${number}`;
  nameField.value = suggested;
}

const byUrl = () => form.elements._way.value === "urls";

function sourceOf() {
  const { name, meaning, ...source } = fieldsOf(form);
  return source;
}

function choices() {
  const { upload, ...options } = sourceOf();
  return JSON.stringify([byUrl() ? urls.value : upload, options]);
}

// What is confirmed must be what was previewed.
const arm = () => (confirm.disabled = !ready || choices() !== asked);

async function stageUrls() {
  const field = urls.closest("fieldset").querySelector("[name=upload]");
  field.value ||= await beginUpload();
  await sendFile(field.value, "urls.csv", new Blob([urls.value]));
}

async function update() {
  if (choices() === asked) return;
  const turn = ++latest;
  let [shown, found] = [[invitation], null];
  [asked, ready] = [choices(), false];
  arm();
  try {
    if (byUrl() ? urls.value.trim() : sourceOf().upload || sourceOf().path) {
      preview.replaceChildren(element("p", "quiet", "Looking at the files…"));
      // In turn, so that an earlier list cannot overwrite a later one.
      if (byUrl()) await (staging = staging.then(stageUrls, stageUrls));
      else suggestName(sourceOf());
      shown = describe((found = await call("POST", "/api/v1/previews", sourceOf())));
    }
  } catch (fault) {
    shown = [element("p", "notice bad", explain(form, fault))];
  }
  if (turn !== latest) return;
  preview.replaceChildren(...shown);
  ready = Boolean(found);
  if (!ready) asked = null;
  arm();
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
  arm();
  clearTimeout(typing);
  if (target === urls) typing = setTimeout(update, TYPING_PAUSE);
  if (target.name !== "path") return;
  const { items } = await call("GET", `/api/v1/folders?${new URLSearchParams({ path: target.value })}`);
  target.list.replaceChildren(...items.map(({ path }) => new Option("", path)));
});

showWay();
