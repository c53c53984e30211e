// Loaded into every Node process of a suite's `run`. It acts only in Vitest and in its workers.
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

// Vitest has no option for these. Each replaces one of tinybench's defaults, old or new, and
// leaves any other value to the benchmark that set it.
const SHORTER = {
  time: { defaults: [500, 1000], value: 50 },
  warmupTime: { defaults: [100, 250], value: 25 },
  iterations: { defaults: [10, 64], value: 4 },
  warmupIterations: { defaults: [5, 16], value: 2 },
};
const LISTING = Boolean(process.env.BENCH_VITEST_LIST);
const LOCKSTEP = Boolean(process.env.BENCH_LOCKSTEP);

function selectBenchmarks(filter) {
  // Vitest takes one pattern, so the suite's own gives way. Ours holds only names that it matched.
  const takesNext = (word) => word === "-t" || word === "--testNamePattern";
  const kept = process.argv.filter(
    (word, index, words) =>
      !takesNext(word) && !takesNext(words[index - 1]) && !/^(-t|--testNamePattern)=/.test(word),
  );
  process.argv.splice(0, Infinity, ...kept, `--testNamePattern=${filter}`);
}

function runFilesInOneOrder() {
  // A side has one pair of pipes. With its cache, Vitest orders the files by their latest durations.
  const isOurs = (word) => /^--(no-)?(cache|file-?parallelism)(=|$)/i.test(word);
  const kept = process.argv.filter((word) => !isOurs(word));
  process.argv.splice(0, Infinity, ...kept, "--no-file-parallelism", "--no-cache");
}

function shorten(bench) {
  for (const [option, { defaults, value }] of Object.entries(SHORTER)) {
    if (LISTING) bench[option] = 1;
    else if (defaults.includes(bench[option])) bench[option] = value;
  }
}

function before(prototype, method, prepare) {
  const original = prototype[method];
  prototype[method] = function (...args) {
    return original.apply(this, prepare(this, args) ?? args);
  };
}

async function adaptTinybench() {
  const vitest = createRequire(path.join(process.cwd(), "index.js")).resolve("vitest/package.json");
  const folder = path.dirname(createRequire(vitest).resolve("tinybench"));
  const { Bench, Task } = await import(pathToFileURL(path.join(folder, "index.js")));
  if (LOCKSTEP) require("./node/tinybench.cjs").makeTasksTakeTurns({ Bench, Task });
  const nothing = () => {};
  // Vitest 5 adds tasks to a Bench. Older versions make each Task themselves.
  before(Bench.prototype, "add", (bench, [name]) => {
    shorten(bench);
    if (LISTING) return [name, nothing];
  });
  before(Task.prototype, "warmup", (task) => {
    if (!task.bench) return;
    shorten(task.bench);
    if (LISTING) task.fn = nothing;
  });
}

if (process.env.VITEST) {
  // With a layout that we do not know, the benchmarks still run, for their usual time.
  adaptTinybench().catch(() => {});
} else if (/^vitest(\.mjs)?$/.test(path.basename(process.argv[1] ?? ""))) {
  if (process.env.BENCH_VITEST_FILTER) selectBenchmarks(process.env.BENCH_VITEST_FILTER);
  if (LOCKSTEP) runFilesInOneOrder();
}
