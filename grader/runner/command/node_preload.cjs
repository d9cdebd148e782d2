// Events and tripwires under Node's test runner. NODE_OPTIONS loads this into every process.
// Node's own report has the outcomes. This adds what it leaves out: see events.py for the kinds.
"use strict";

const { createHook } = require("node:async_hooks");
const { appendFileSync } = require("node:fs");
const { join, relative } = require("node:path");
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

const TOOLS = join(__dirname, "..", "..");
const CHECKERS = ["node:assert", "node:assert/strict", "assert", "node:test"];
const GRACE_MILLISECONDS = 1000;
const orders = require(join(TOOLS, "orders.json"));
const [excluded, stopped] = [new Set(orders.excluded), new Set(Object.keys(orders.stopped))];
const tests = []; // the first is the root, which holds all others

function send(kind, test = "", text = "") {
  const fields = [kind, test, text].map((field) => field.replace(/[\0\x1f]/g, "?"));
  appendFileSync(join(TOOLS, "events"), fields.join("\x1f") + "\0");
}

const isHook = (test) => test.constructor.name === "TestHook";
const lineage = (test) => (test ? [...lineage(test.parent), test] : []);
const idOf = (test) => lineage(test).slice(1).map(({ name }) => name).join(" > ");

// By name, as in "node:assert.equal". A getter may give a new function each time.
function checks() {
  const found = new Map();
  for (const module of CHECKERS) {
    found.set(module, require(module));
    const members = Object.getOwnPropertyDescriptors(require(module));
    for (const name in members) found.set(`${module}.${name}`, members[name].value);
  }
  return found;
}

function watchTest(test, originals) {
  const id = idOf(test);
  const body = test.fn;
  let hasThrown = false;
  const note = (error) => {
    hasThrown = true;
    throw error;
  };
  test.fn = function (...values) {
    if (stopped.has(id)) throw new Error("it ended an earlier run");
    try {
      const result = body.apply(this, values);
      return result instanceof Promise ? result.catch(note) : result;
    } catch (error) {
      return note(error);
    }
  };
  Object.defineProperty(test.fn, "length", { value: body.length });
  // Its failure could otherwise hide another one behind the exit status.
  if (excluded.has(id)) test.fail = () => test.pass();

  if (test.parent.parent) send("ran", idOf(test.parent)); // the limit is for innermost tests
  send("running", id, excluded.has(id) ? "uncounted" : "");
  const { postRun } = test; // it starts the next test
  test.postRun = function (...values) {
    send("ran", id);
    if (test.passed && !excluded.has(id) && !test.skipped && !test.expectFailure) {
      if (hasThrown) send("tripped", id, "a test passed without running to its end");
      checkAssertions(id, originals);
      if (!test.isTodo && !test.subtests.length) send("passed", id);
    }
    return postRun.apply(this, values);
  };
}

// A step is code that several tests need. This returns the function that ends it.
function beginStep(name) {
  if (stopped.has(name)) throw new Error(`${name}: ${orders.stopped[name]}`);
  send("running", name, "step");
  return () => send("ran", name);
}

// One that runs for each test is part of that test.
function runHook(hook, run) {
  if (!["before", "after"].includes(hook.hookType) || !hook.loc) return run();
  const name = `the hook at line ${hook.loc.line} of ${relative(orders.workspace, hook.loc.file)}`;
  if (stopped.has(name)) {
    hook.fn = () => beginStep(name); // which throws
    return run();
  }
  const end = beginStep(name);
  const result = run();
  result.then(end, end);
  return result;
}

function checkAssertions(id, originals) {
  for (const [name, check] of checks()) {
    const original = originals.get(name);
    if (typeof original === "function" && check !== original) {
      send("tripped", id, `${name} was replaced`);
    }
  }
}

// The report has no place for a failure in the body or the hooks of a test that has subtests.
function failUnderFailedParents() {
  const parents = new Set(tests.map((test) => test.parent));
  const hasFailed = (test) => test.error && test.error.failureType !== "subtestsFailed";
  for (const test of tests.filter((test) => !parents.has(test) && !isHook(test))) {
    const failed = lineage(test.parent).find((parent) => hasFailed(parent) && !parent.isTodo);
    const error = failed?.error.cause ?? failed?.error;
    if (failed) send("failed", idOf(test), `${idOf(failed) || "its file"} failed: ${error}`);
  }
}

// Node ends its report when nothing is left to do, which a forgotten timer puts off for ever.
function endWhenOver() {
  const { setInterval, performance } = globalThis; // a test may put mocks in their place
  const [file, exit, emit] = [process.argv[1], process.exit, process.emit];
  const isOver = () => tests.length > 1 && tests.slice(1).every((at) => at.finished || isHook(at));
  let quietSince;
  let loaded = false;
  setInterval(() => {
    if (!isOver()) return void (quietSince = undefined);
    quietSince ??= performance.now();
    if (performance.now() - quietSince < GRACE_MILLISECONDS) return;
    quietSince = undefined;
    if (loaded) {
      emit.call(process, "beforeExit", 0);
      setInterval(() => process.stdout.write("", () => exit.call(process)), GRACE_MILLISECONDS);
    } else {
      // A file that still awaits something may yet add tests.
      const done = () => (loaded = true);
      import(pathToFileURL(file)).then(done, done);
    }
  }, 100).unref();
}

function watch() {
  delete process.env.FACTORY_WATCH; // a test may start tests of its own
  const originals = checks();
  const file = relative(orders.workspace, process.argv[1] ?? ".");
  const loaded = beginStep(`the top level of ${file}`);
  process.on("exit", loaded);
  createHook({
    init(id, type, trigger, test) {
      if (type !== "Test" || tests.push(test) > 1) return;
      loaded();
      const prototype = Object.getPrototypeOf(test);
      const { run } = prototype;
      prototype.run = function (...values) {
        if (isHook(this)) return runHook(this, () => run.apply(this, values));
        if (this.parent) watchTest(this, originals);
        return run.apply(this, values);
      };
    },
  }).enable();
  process.on("exit", failUnderFailedParents);
  if (process.env.NODE_TEST_CONTEXT) endWhenOver();
}

// With --test, a process only starts one for each file, unless it is told to run them itself.
const flags = [...process.execArgv, process.env.NODE_OPTIONS].join(" ");
const isAlone = /--test-reporter/.test(flags) && !process.execArgv.includes("--test");
const runsTests = process.env.NODE_TEST_CONTEXT || isAlone || /test-isolation[= ]none/.test(flags);
if (runsTests && isMainThread && process.env.FACTORY_WATCH) watch();
