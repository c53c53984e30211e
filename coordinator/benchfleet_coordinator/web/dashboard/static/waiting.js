export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// A tab that nobody looks at should cost the coordinator nothing.
export async function whenVisible() {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}
