// Keeping a page current: times in the reader's zone, parts that load later, and live progress.
// While any element has data-live, the page (or that address) is fetched again, and each element
// with data-refreshed is replaced by its namesake there.

import { UNREACHABLE, element, toast } from "./api.js";

const PAUSE = 1000;
const TIME = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = TIME.format(new Date(time.dateTime));
  }
  return root;
}

async function fetchPart(url) {
  const response = await fetch(url);
  if (response.redirected) location.reload(); // the session has ended
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(page.querySelector(".card p")?.textContent);
  return localise(page.body);
}

export async function load(holder, url) {
  holder.ariaBusy = "true";
  try {
    const part = await fetchPart(url);
    const focused = holder.contains(document.activeElement) && document.activeElement;
    holder.replaceChildren(...part.childNodes);
    const heir = focused && (document.getElementById(focused.id) ?? holder.querySelector("button"));
    if (heir) heir.focus({ preventScroll: true });
  } catch (fault) {
    holder.replaceChildren(element("p", "notice bad", fault.message || UNREACHABLE));
  }
  holder.ariaBusy = "false";
}

function replace(old, fresh) {
  if (!fresh || old.isEqualNode(fresh)) return;
  const controls = (part) => [...part.querySelectorAll("a, button, summary")];
  const focused = document.activeElement;
  const same = (other) => other.textContent === focused.textContent && other.href === focused.href;
  const heir = old.contains(focused) && controls(fresh).find(same);
  old.replaceWith(fresh);
  if (heir) heir.focus({ preventScroll: true });
}

async function refresh() {
  const arrived = document.querySelector("[data-go]");
  if (arrived) return location.replace(arrived.dataset.go);
  const live = document.querySelector("[data-live]");
  if (!live) return;
  await new Promise((resolve) => setTimeout(resolve, PAUSE));
  try {
    const page = !document.hidden && (await fetchPart(live.dataset.live || location.href));
    for (const part of page ? document.querySelectorAll("[data-refreshed]") : []) {
      replace(part, page.querySelector(`#${part.id}`));
    }
  } catch {
    toast("Papilla is not answering, so this page may be out of date.", true);
  }
  refresh();
}

localise(document);
for (const part of document.querySelectorAll("[data-fragment]")) load(part, part.dataset.fragment);
refresh();
