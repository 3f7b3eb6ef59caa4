// The Duplicates view: groups of copies, and saying that some are not.
import { call, showingProgress } from "./api.js";
import { button, counted, failedState, fileName, fileSize, fill, find, make, state } from "./dom.js";
import { noteLastingEdit, notify, notifyFailure } from "./edits.js";
import { particulars, pictureButton } from "./inspector.js";

/** @typedef {{image_id: number, path: string, role: string, width: number, height: number, bytes: number, differences: string[]}} Copy */
/** @typedef {{kind: string, keep: string | null, why: string | null, spare_bytes: number, files: Copy[]}} Group */

const PAGE = 50;
const MOST_SHOWN = 60;

const toolbar = make("div", "toolbar row");
const body = make("div", "scroller stack groups");
find("duplicates-view", HTMLElement).append(toolbar, body);

/** @type {Group[]} */
let groups = [];
let hasSearched = false;

function summarise() {
  const spare = groups.reduce((sum, group) => sum + group.spare_bytes, 0);
  const summary = `${counted(groups.length, "group")}, with ${fileSize(spare)} to be won. Nothing is deleted here; use stipple dupes --remove.`;
  fill(
    toolbar,
    groups.length > 0 && make("span", "faint grow", summary),
    groups.length > 0 && button("Look again", search),
  );
  if (!groups.length)
    fill(
      body,
      state("No copies", "No photo is a copy of another, exact or edited.", button("Look again", search)),
    );
}

/**
 * @param {Group} group
 * @param {HTMLElement} element
 */
async function dismiss(group, element) {
  try {
    await call("not-copies", {}, { images: [...new Set(group.files.map((photo) => photo.image_id))] });
  } catch (error) {
    return notifyFailure(error);
  }
  groups = groups.filter((other) => other !== group);
  element.nextElementSibling?.querySelector("button")?.focus();
  element.remove();
  summarise();
  noteLastingEdit("To group those photos again, run stipple dupes --reconsider on them");
  notify("These will not be grouped again");
}

/** @param {Group} group */
function card(group) {
  const element = make("article", "card");
  const figures = group.files.slice(0, MOST_SHOWN).map((photo) => {
    const caption = make(
      "figcaption",
      "",
      make("strong", "", photo.path === group.keep && make("span", "good", "Keep "), fileName(photo.path)),
      make("span", "faint", `${particulars(photo)}${photo.path === group.keep ? "" : ` · ${photo.role}`}`),
      make("span", "", photo.path === group.keep ? (group.why ?? "") : photo.differences.join(", ")),
      make("span", "faint", photo.path.slice(0, -fileName(photo.path).length)),
    );
    return make("figure", "", pictureButton(photo.image_id, photo.path), caption);
  });
  const heading = make(
    "div",
    "row",
    make("h2", "", `${group.files.length} ${group.kind} copies`),
    make("span", "faint grow", group.spare_bytes > 0 && `${fileSize(group.spare_bytes)} to be won`),
    group.kind === "edited" && button("These are not copies", () => dismiss(group, element), "writes"),
  );
  fill(element, heading, make("div", "gallery copies", ...figures));
  return element;
}

function showMore() {
  const shown = body.querySelectorAll("article").length;
  body.querySelector(":scope > button")?.remove();
  body.append(...groups.slice(shown, shown + PAGE).map(card));
  if (groups.length > shown + PAGE) body.append(button("Show more", showMore));
}

async function search() {
  const bar = make("progress", { value: 0 });
  fill(toolbar);
  fill(body, state("Looking for copies", "You can go on browsing meanwhile.", bar));
  try {
    groups = (await showingProgress(call("dupes"), bar)).groups;
    fill(body);
    showMore();
    summarise();
  } catch (error) {
    fill(body, failedState(error, search));
  }
}

export function showDuplicates() {
  if (!hasSearched) search();
  hasSearched = true;
}
