// The addresses of methods, and links to them.
import { element } from "./dom.js";
import { hex } from "./format.js";
import { report } from "./model.js";
import { addressOf } from "./router.js";

/**
 * Code is named by where it is, so a link holds in every report of the same process.
 * @param {CodeBody} body
 * @returns {Params}
 */
export function bodyParams(body, offset = 0) {
  return { at: `0x${hex(body.start + BigInt(offset))}`, n: body.overlaps ? body.number : null };
}

/**
 * @param {CodeBody} body
 * @param {Params} more
 */
export function bodyAddress(body, more = {}) {
  return addressOf("methods", { ...bodyParams(body), ...more });
}

/**
 * @param {Share} share
 * @param {Params} more
 */
export function shareAddress(share, more = {}) {
  if (share.body) return bodyAddress(share.body, more);
  return addressOf("methods", { frame: share.number, ...more });
}

/**
 * Where several methods have the name, it leads to a list of them. null if none has it.
 * @param {string} name
 */
export function nameAddress(name) {
  const methods = report.named.get(name);
  if (!methods) return null;
  return methods.length > 1 ? addressOf("methods", { q: name }) : bodyAddress(methods[0].running);
}

/**
 * Plain text if there is no address.
 * @param {string | null} address
 * @param {string} name
 * @param {string} text The name, or a shorter form of it.
 */
export function linkTo(address, name, text = name) {
  const title = text === name ? null : name;
  return address ? element("a", { href: address, title }, text) : element("span", { title }, text);
}
