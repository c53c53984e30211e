// Sends a form once for a double click. A second request would replace the first one's answer.
const QUIET_MS = 3000;
const sentAt = new WeakMap();

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (event.timeStamp - sentAt.get(form) < QUIET_MS) event.preventDefault();
  else sentAt.set(form, event.timeStamp);
});
