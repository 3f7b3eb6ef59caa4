// Editing labels, undoing that, and the notice that says what happened.
import { call, refreshStatus } from "./api.js";
import { button, counted, fill, find, make, messageOf } from "./dom.js";

const NOTICE_MILLISECONDS = 8000;

const notice = find("notice", HTMLElement);
let noticeTimer = 0;

/**
 * For each thing that the user did, the server's edits that it took, or how else to undo it.
 * @type {(number[] | string)[]}
 */
const undoable = [];

/**
 * @param {string} text
 * @param {{failed?: boolean, canUndo?: boolean}} options
 */
export function notify(text, { failed = false, canUndo = false } = {}) {
  const close = button("✕", () => (notice.hidden = true));
  close.ariaLabel = "Dismiss";
  fill(notice, make("span", "grow", text), canUndo && button("Undo", undo), close);
  notice.classList.toggle("failed", failed);
  notice.hidden = false;
  clearTimeout(noticeTimer);
  if (!failed) noticeTimer = setTimeout(() => (notice.hidden = true), NOTICE_MILLISECONDS);
}

/** @param {unknown} error */
export function notifyFailure(error) {
  notify(messageOf(error), { failed: true });
}

/**
 * Applies edits that undo as one. Resolves to whether they all went through.
 * @param {"add" | "remove" | "reject"} action
 * @param {Map<string, number[]>} imagesByLabel
 */
export async function editLabels(action, imagesByLabel) {
  const edits = [];
  try {
    let changed = 0;
    for (const [label, images] of imagesByLabel) {
      const result = await call("labels", {}, { action, label, images });
      edits.push(result.edit);
      changed += result.changed;
    }
    const [verb, preposition] = {
      add: ["Added", "to"],
      remove: ["Removed", "from"],
      reject: ["Rejected", "for"],
    }[action];
    const labels =
      imagesByLabel.size === 1 ? `“${[...imagesByLabel.keys()][0]}”` : counted(imagesByLabel.size, "label");
    notify(`${verb} ${labels} ${preposition} ${counted(changed, "photo")}`, { canUndo: true });
    return true;
  } catch (error) {
    notifyFailure(error);
    return false;
  } finally {
    if (edits.length) {
      undoable.push(edits);
      refreshStatus().catch(notifyFailure);
    }
  }
}

/**
 * Keeps the next undo from passing silently over something that the page cannot undo.
 * @param {string} advice
 */
export function noteLastingEdit(advice) {
  undoable.push(advice);
}

export async function undo() {
  const edits = undoable.pop();
  if (!edits) return notify("There is nothing to undo");
  if (typeof edits === "string") return notify(edits);
  try {
    for (; edits.length; edits.pop()) await call("undo", {}, { edit: edits.at(-1) });
    notify("Undone", { canUndo: undoable.length > 0 });
    await refreshStatus();
  } catch (error) {
    if (edits.length) undoable.push(edits);
    notifyFailure(error);
  }
}
