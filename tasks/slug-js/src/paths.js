"use strict";

const { slugify } = require("./slug.js");

/** The path of a new article. A number tells it from the paths already taken. */
function articlePath(title, taken = []) {
  const base = `/articles/${slugify(title) || "untitled"}`;
  let path = base;
  for (let number = 2; taken.includes(path); number += 1) {
    path = `${base}-${number}`;
  }
  return path;
}

module.exports = { articlePath };
