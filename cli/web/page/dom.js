// Building the page. Strings only ever become text nodes, so no name or label can become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties or just the class
 * @param {Child[]} children
 */
export function make(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`The page lacks #${id}.`);
  return element;
}

/**
 * @param {string} text
 * @param {() => unknown} onclick
 */
export function button(text, onclick, className = "") {
  return make("button", { type: "button", className, onclick }, text);
}

/**
 * What stands in for a view that is empty, busy or failed.
 * @param {string} heading
 * @param {string} advice
 * @param {Child[]} actions
 */
export function state(heading, advice, ...actions) {
  return make("div", "state", make("h2", "", heading), make("p", "", advice), ...actions);
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export function failedState(error, retry) {
  return state("That did not work", messageOf(error), button("Try again", retry));
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/** @param {number} bytes */
export function fileSize(bytes) {
  const step = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${(bytes / 1000 ** step).toFixed(step && 1)} ${["bytes", "kB", "MB", "GB"][step]}`;
}

/** @param {string} path */
export function fileName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
