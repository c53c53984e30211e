// Wall time, less the time for which other work kept this thread from its core.
const { readFileSync } = require("node:fs");

// Taken now, since a benchmark may install fake timers.
const now = performance.now.bind(performance);
const { resourceUsage } = process;

/** What the kernel has counted so far, in seconds. Undefined if it does not say. */
function counters() {
  // This comes first, since it makes the kernel bring the thread's CPU time up to date.
  const usage = resourceUsage();
  try {
    const [cpu, queued] = readFileSync("/proc/thread-self/schedstat", "latin1").split(" ");
    return {
      cpu: cpu / 1e9,
      queued: queued / 1e9,
      processCpu: (usage.userCPUTime + usage.systemCPUTime) / 1e6,
      sleeps: usage.voluntaryContextSwitches,
    };
  } catch {
    return undefined;
  }
}

/** Returns the seconds that `work` says it took, or fewer if the core was taken from it. */
async function timeOnCore(work) {
  const readFrom = now();
  const before = counters();
  const started = now();
  const seconds = await work();
  const wall = (now() - started) / 1e3;
  const after = counters();
  if (!(before && after && after.cpu > before.cpu)) return seconds;
  const cpu = after.cpu - before.cpu;
  // The thread may also have queued while it read the counters, outside the timed calls.
  const outside = (now() - readFrom) / 1e3 - wall;
  const offCore = after.sleeps > before.sleeps ? after.queued - before.queued - outside : wall - cpu;
  // Other threads may have worked on meanwhile, but for no longer than their CPU time.
  const otherThreads = Math.max(after.processCpu - before.processCpu - cpu, 0);
  return Math.min(seconds, Math.max(cpu, wall - Math.max(offCore - otherThreads, 0)));
}

module.exports = { now, timeOnCore };
