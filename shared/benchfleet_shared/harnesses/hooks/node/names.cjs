// The names that benchfleet's reader gives to Vitest's benchmarks, found from inside a worker.
const path = require("node:path");

const SEPARATOR = " > ";

/** The names of a test or benchmark and of the suites around it, outermost first. */
function titles(node) {
  return !node || "filepath" in node ? [] : [...titles(node.suite), node.name];
}

/** From Vitest 5, a test adds the task. Which test is running is not known for concurrent ones. */
function nameInCurrentTest(taskName) {
  const test = globalThis.__vitest_worker__?.current;
  if (test?.type !== "test" || test.concurrent) return undefined;
  const own = taskName === test.name ? [] : [taskName];
  return [path.basename(test.file.filepath), ...titles(test), ...own].join(SEPARATOR);
}

/**
 * Up to Vitest 4, only a private WeakMap links a benchmark to its task. Vitest looks into it between
 * making a suite's tasks and starting the first, so it can be seen there while no benchmark runs.
 * Returns a function that gives a task's name.
 */
function watchTaskNames(Task) {
  const names = new Map();
  const { get } = WeakMap.prototype;
  const { addEventListener } = Task.prototype;
  const stopWatching = () => (WeakMap.prototype.get = get);

  function watchedGet(key) {
    const value = get.call(this, key);
    if (value instanceof Task) {
      stopWatching();
      for (const each of (key.suite ?? key.file)?.tasks ?? []) {
        const parts = [each.file?.name, ...titles(each)];
        names.set(get.call(this, each), parts.filter(Boolean).join(SEPARATOR));
      }
    }
    return value;
  }

  Task.prototype.addEventListener = function (...args) {
    WeakMap.prototype.get = watchedGet;
    Promise.resolve().then(stopWatching);
    return addEventListener.apply(this, args);
  };
  return (task) => names.get(task);
}

module.exports = { nameInCurrentTest, watchTaskNames };
