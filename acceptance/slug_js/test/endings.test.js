"use strict";

const assert = require("node:assert/strict");
const { describe, it } = require("node:test");
const { articlePath } = require("../src/paths.js");
const { slugify } = require("../src/slug.js");

const SEPARATORS = ["-", "_", "."];

describe("no separator at the end", () => {
  it("after punctuation", () => {
    assert.equal(slugify("Hello, world!"), "hello-world");
    assert.equal(slugify("Really?!... (yes)"), "really-yes");
  });

  it("after space, separators and other scripts", () => {
    for (const ending of [" ", "\n", " \t ", "-", "---", "_", ".", " '", " 東京", " 🎉"]) {
      assert.equal(slugify(`Top 10${ending}`), "top-10");
    }
  });

  it("with each separator", () => {
    for (const separator of SEPARATORS) {
      assert.equal(slugify("Hello, world!", { separator }), `hello${separator}world`);
    }
  });

  it("at every length", () => {
    const slugs = ["a", "a", "a-b", "a-bc", "a-bc", "a-bc-d", "a-bc-d", "a-bc-d"];
    for (const separator of SEPARATORS) {
      slugs.forEach((slug, index) => {
        const options = { separator, maxLength: index + 1 };
        assert.equal(slugify("(A) bc, d!", options), slug.replaceAll("-", separator));
      });
    }
  });

  it("at the default length", () => {
    assert.equal(slugify(`${"a".repeat(59)} more`), "a".repeat(59));
  });

  it("in a path", () => {
    assert.equal(articlePath("Why?"), "/articles/why");
    assert.equal(articlePath("Why?", ["/articles/why"]), "/articles/why-2");
  });
});

describe("unchanged", () => {
  it("good slugs", () => {
    for (const separator of SEPARATORS) {
      const slug = slugify(" ...Zoë's 90 Crème-brûlée_tips. Part 2", { separator });
      assert.equal(slug, ["zoes", "90", "creme", "brulee", "tips", "part", "2"].join(separator));
    }
  });

  it("cuts inside a word", () => {
    assert.equal(slugify("Hello world", { maxLength: 8 }), "hello-wo");
    assert.equal(slugify("a".repeat(61)), "a".repeat(60));
  });

  it("titles without words", () => {
    for (const title of ["", " ", "?!", "---"]) {
      assert.equal(slugify(title), "");
      assert.equal(articlePath(title), "/articles/untitled");
    }
  });

  it("numbered paths", () => {
    assert.equal(articlePath("News", ["/articles/news", "/articles/news-2"]), "/articles/news-3");
  });

  it("errors", () => {
    assert.throws(() => slugify(7), { name: "TypeError", message: "title must be a string" });
    const unknown = { name: "RangeError", message: "unknown separator: +" };
    assert.throws(() => slugify("a", { separator: "+" }), unknown);
    const badLength = { name: "RangeError", message: "maxLength must be a positive integer" };
    for (const maxLength of [0, -1, 1.5, "9"]) {
      assert.throws(() => slugify("a", { maxLength }), badLength);
    }
  });
});
