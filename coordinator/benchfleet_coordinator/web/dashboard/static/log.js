// Follows a log. Each answer says where it ends, so after any failure we ask again from there.
import { pause, whenVisible } from "./waiting.js";

// Blocks that are out of sight are not laid out, which keeps a long log quick.
const BLOCK_LENGTH = 16_000;
const WHOLE_LINES = new RegExp(`[^]{1,${BLOCK_LENGTH}}[^\\n]{0,${BLOCK_LENGTH}}\\n?`, "gu");
const RETRY_MS = 1000;
const log = document.querySelector(".log[data-end]");
const status = document.getElementById("log-status");

function hasRoom(block) {
  const text = block.textContent;
  return text.length < (text.endsWith("\n") ? BLOCK_LENGTH : 16 * BLOCK_LENGTH);
}

function eraseUnfinishedLine() {
  const block = log.lastElementChild;
  if (block) block.textContent = block.textContent.slice(0, block.textContent.lastIndexOf("\n") + 1);
}

function append(text) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  for (const lines of text.match(WHOLE_LINES) ?? []) {
    if (!log.lastElementChild || !hasRoom(log.lastElementChild)) {
      log.append(document.createElement("pre"));
    }
    log.lastElementChild.append(lines);
  }
  if (atEnd) log.scrollTop = log.scrollHeight;
}

async function poll() {
  // A browser has few connections to a host, and a hidden tab must not hold one.
  const hidden = new AbortController();
  const giveUp = () => hidden.abort();
  document.addEventListener("visibilitychange", giveUp);
  try {
    const signal = AbortSignal.any([hidden.signal, AbortSignal.timeout(60_000)]);
    const url = `${log.dataset.pollUrl}?after=${log.dataset.end}`;
    const response = await fetch(url, { redirect: "manual", signal });
    if (response.type === "opaqueredirect") return { refused: true };
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  } finally {
    document.removeEventListener("visibilitychange", giveUp);
  }
}

function showStatus(text) {
  if (status.textContent !== text) status.textContent = text;
}

async function follow() {
  for (;;) {
    await whenVisible();
    // A request that is neither answered nor refused is waiting for more text.
    const connected = setTimeout(showStatus, RETRY_MS / 2, "Following.");
    const update = await poll();
    clearTimeout(connected);
    if (!update) {
      showStatus("The connection was lost; trying again.");
      await pause(RETRY_MS);
      continue;
    }
    if (update.refused) return showStatus("Your sign-in has ended; reload the page to go on.");
    showStatus("Following.");
    if (update.redraws_line) eraseUnfinishedLine();
    append(update.text);
    log.dataset.end = update.end;
    if (update.last) {
      log.dataset.empty = "Nothing was logged.";
      return showStatus("The log has ended.");
    }
  }
}

if (log) log.scrollTop = log.scrollHeight;
if (log?.dataset.pollUrl) follow();
