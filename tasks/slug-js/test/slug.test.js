"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { articlePath } = require("../src/paths.js");
const { slugify } = require("../src/slug.js");

test("joins words", () => {
  assert.equal(slugify("Ten Tips for Spring"), "ten-tips-for-spring");
});

test("drops accents", () => {
  assert.equal(slugify("Crème brûlée", { separator: "_" }), "creme_brulee");
});

test("drops closing punctuation", () => {
  assert.equal(slugify("Hello, world!"), "hello-world");
});

test("numbers a path that is taken", () => {
  assert.equal(articlePath("News", ["/articles/news"]), "/articles/news-2");
});
