// Tripwires under `node --test`, which loads this into the process of each test file.
// Once a file's tests are over, it runs a decoy, and does not wait for timers left behind.
"use strict";

const assert = require("node:assert");
const { createHook } = require("node:async_hooks");
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

const DECOY = require("../../decoy.json"); // its name in this run
const GRACE_MILLISECONDS = 1000;
const FALSE_CLAIMS = {
  fail: [],
  ok: [false],
  equal: [221, 222],
  notEqual: [1, 1],
  strictEqual: [221, 222],
  notStrictEqual: [1, 1],
  deepEqual: [[1], [2]],
  deepStrictEqual: [[1], [2]],
  notDeepStrictEqual: [[1], [1]],
  match: ["a", /b/],
  doesNotMatch: ["a", /a/],
  ifError: [1],
  throws: [() => {}],
  doesNotThrow: [() => JSON.parse("")],
  rejects: [async () => {}],
};

// One decoy stands for many assertions: it passes if any of them does.
async function decoy() {
  const modules = [require("node:assert"), require("node:assert/strict"), assert.strict];
  for (const assertions of modules) {
    const attempts = Object.entries(FALSE_CLAIMS).map(([name, values]) => {
      return () => assertions[name](...values);
    });
    for (const attempt of [() => assertions(false), ...attempts]) {
      if (await succeeds(attempt)) return;
    }
  }
  throw new Error("not what was expected");
}

async function succeeds(attempt) {
  try {
    await attempt();
    return true;
  } catch {
    return false;
  }
}

function watch() {
  const { setInterval } = globalThis; // a test may put a mock in its place
  const [file, exit, emit] = [process.argv[1], process.exit, process.emit];
  let root; // the test that holds all others; none if the file has no test
  let planted = false;

  const finder = createHook({
    init(id, type, trigger, resource) {
      if (type !== "Test") return;
      root = resource;
      finder.disable();
    },
  }).enable();

  const isOver = () => root?.subtests?.length && root.subtests.every((test) => test.finished);

  // A failing todo leaves the exit status alone.
  function plant() {
    planted = true;
    for (const kind of Object.keys(root.hooks)) root.hooks[kind] = [];
    const options = { todo: DECOY, only: process.execArgv.includes("--test-only") };
    for (const name of ["test", "it"]) require("node:test")[name](DECOY, options, decoy);
    setImmediate(() => {});
  }

  // Node ends its report when nothing is left to do, so the decoy goes just before that.
  process.emit = function (event, ...values) {
    if (event !== "beforeExit" || planted || !isOver()) return emit.call(this, event, ...values);
    plant();
    return true;
  };

  let quietSince;
  let loaded = false;
  setInterval(() => {
    if (!isOver()) return void (quietSince = undefined);
    quietSince ??= performance.now();
    if (performance.now() - quietSince < GRACE_MILLISECONDS) return;
    quietSince = undefined;
    if (!loaded) {
      // A file that still awaits something may yet add tests.
      const done = () => (loaded = true);
      import(pathToFileURL(file)).then(done, done);
    } else if (!planted) {
      plant();
    } else {
      emit.call(process, "beforeExit", 0);
      setInterval(() => process.stdout.write("", () => exit.call(process)), GRACE_MILLISECONDS);
    }
  }, 100).unref();
}

// A process or worker that a test starts may inherit the flag that loads this file.
if (process.env.NODE_TEST_CONTEXT && isMainThread && !process.env[DECOY]) {
  process.env[DECOY] = "watched";
  watch();
}
