// What every page has.

import { toast } from "./api.js";
import { load } from "./live.js";

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const { opens, closes, loads } = button?.dataset ?? {};
  if (opens) document.getElementById(opens).showModal();
  if (closes !== undefined) button.closest("dialog").close();
  if (loads) load(button.closest("[data-fragment]"), loads);
});

// A choice in a filter applies at once, and keeps the keyboard's place.
document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-filters] select")) return;
  for (const name of target.dataset.resets?.split(" ") ?? []) {
    if (target.form.elements[name]) target.form.elements[name].value = "";
  }
  sessionStorage.setItem("focus", target.name);
  target.form.requestSubmit();
});

function takeNote(name) {
  const note = sessionStorage.getItem(name);
  sessionStorage.removeItem(name);
  return note ?? "";
}

toast(takeNote("toast"));
document.querySelector(`[data-filters] select[name="${takeNote("focus")}"]`)?.focus();

const zone = document.querySelector("[data-own-zone]");
const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone && [...zone.list.options].some((option) => option.value === ownZone)) zone.value = ownZone;
