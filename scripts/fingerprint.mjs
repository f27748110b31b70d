// The default fingerprint of tg-fp, for a producer to copy. It hashes what JSON.stringify would send.
import { createHash } from "node:crypto";

/** @type {(character: string, digits: number) => string} */
const hex = (character, digits) => character.codePointAt(0).toString(16).padStart(digits, "0");
/** Keys sort by code point, not by UTF-16 unit. @type {(key: string) => string} */
const sortKey = (key) => Array.from(key, (character) => hex(character, 6)).join("");

/** @param {unknown} value @returns {string} */
function canonical(value) {
  if (typeof value === "string") return JSON.stringify(value).replace(/[^\x20-\x7e]/g, (unit) => `\\u${hex(unit, 4)}`);
  if (typeof value === "number" && value !== 0 && Math.abs(value) < 1e-4) return value.toExponential().replace(/e-(\d)$/, "e-0$1");
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (value === null || typeof value !== "object") return String(value);
  const keys = Object.keys(value).sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
  return `{${keys.map((key) => `${canonical(key)}:${canonical(value[key])}`)}}`;
}

/** @param {string} name @param {unknown} args @returns {string} */
export function toolFingerprint(name, args) {
  return createHash("sha256").update(canonical(JSON.parse(JSON.stringify({ name, args })))).digest("hex");
}
