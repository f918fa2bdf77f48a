// Calling the API, and telling the user how it went. Text only ever enters the page as text.

export const csrfToken = document.querySelector("meta[name=csrf-token]").content;
export const UNREACHABLE = "Papilla cannot be reached. Check that it is running, and try again.";
const SESSION_ENDED = "Your session has ended. Reload the page to log in.";

export class Fault extends Error {
  constructor(answer) {
    super(answer.status === 401 ? SESSION_ENDED : answer.error);
    this.status = answer.status;
    this.fields = answer.fields ?? {};
  }
}

export async function call(method, url, body) {
  const raw = body instanceof Blob;
  const type = raw ? "application/octet-stream" : "application/json";
  const response = await fetch(url, {
    method,
    headers: { "X-CSRFToken": csrfToken, "Content-Type": type },
    body: raw ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Fault({ error: UNREACHABLE });
  });
  if (response.status === 204) return {};
  const answer = await response.json().catch(() => ({ error: UNREACHABLE }));
  if (!response.ok) throw new Fault(answer);
  return answer;
}

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export const count = (number, noun) =>
  `${number.toLocaleString("en-GB")} ${noun}${number === 1 ? "" : "s"}`;

let fading;

export function toast(text, bad = false) {
  const box = document.getElementById("toast");
  box.textContent = text;
  box.classList.toggle("bad", bad);
  clearTimeout(fading);
  fading = setTimeout(() => (box.textContent = ""), bad ? 12000 : 5000);
}
