// Keeps a page current: fetches it again, and replaces each `data-part` that has changed.
import { pause, whenVisible } from "./waiting.js";

const LEAST_PAUSE_MS = 1500;
const FOCUSABLE = "a, button, summary, input, select, [tabindex]";
const status = document.getElementById("live");
const partsOf = (page) => [...page.querySelectorAll("[data-part]")];
// As the server sent them, since drawing a chart changes a part too.
const served = new Map(partsOf(document).map((part) => [part.dataset.part, part.innerHTML]));

function replace(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const unfolded = [...old.querySelectorAll("details")].map((each) => each.open);
  fresh.querySelectorAll("details").forEach((each, index) => (each.open = unfolded[index]));
  old.replaceWith(fresh);
  if (!focused) return;
  const isAlike = (each) => each.id === focused.id && each.href === focused.href && each.textContent === focused.textContent;
  [...fresh.querySelectorAll(FOCUSABLE)].find(isAlike)?.focus({ preventScroll: true });
}

// Returns whether the page can change further.
async function refresh() {
  const response = await fetch(location.href, { redirect: "manual" });
  if (response.type === "opaqueredirect") {
    const query = new URLSearchParams({ next: location.pathname + location.search });
    if (document.querySelector('form[action="/sign-out"]')) query.set("ended", "yes");
    location.replace(`/sign-in?${query}`);
    return false;
  }
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const fresh of partsOf(page)) {
    const name = fresh.dataset.part;
    if (served.get(name) === fresh.innerHTML) continue;
    served.set(name, fresh.innerHTML);
    replace(document.querySelector(`[data-part="${name}"]`), fresh);
  }
  // For a screen reader, which does not notice a replaced heading.
  if (document.title !== page.title) document.getElementById("announcement").textContent = page.title;
  document.title = page.title;
  return page.getElementById("live") !== null;
}

async function keepCurrent() {
  for (let live = true, cost = 0; live; ) {
    // A page that is slow to make is asked for less often.
    await pause(Math.max(LEAST_PAUSE_MS, Math.min(10 * cost, 20_000)));
    await whenVisible();
    const started = performance.now();
    try {
      live = await refresh();
      cost = performance.now() - started;
      status.textContent = "";
    } catch {
      status.textContent ||= "The coordinator does not answer, so this may be out of date. Trying again.";
    }
  }
}

if (status) keepCurrent();
