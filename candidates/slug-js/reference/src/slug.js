"use strict";

const SEPARATORS = ["-", "_", "."];

/** A title as lower-case ASCII words, joined by the separator and cut to maxLength. */
function slugify(title, { separator = "-", maxLength = 60 } = {}) {
  if (typeof title !== "string") {
    throw new TypeError("title must be a string");
  }
  if (!SEPARATORS.includes(separator)) {
    throw new RangeError(`unknown separator: ${separator}`);
  }
  if (!Number.isInteger(maxLength) || maxLength < 1) {
    throw new RangeError("maxLength must be a positive integer");
  }
  const slug = title
    .normalize("NFD")
    .replace(/[\u0300-\u036f']/g, "")
    .toLowerCase()
    .replace(/^[^a-z0-9]+/, "")
    .replace(/[^a-z0-9]+/g, separator)
    .slice(0, maxLength);
  return slug.endsWith(separator) ? slug.slice(0, -1) : slug;
}

module.exports = { slugify };
