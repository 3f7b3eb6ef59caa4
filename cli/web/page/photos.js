// The Photos view: filters, the grid, and labelling a selection.
import { call, catalogue, status } from "./api.js";
import { button, counted, failedState, fill, find, make, state } from "./dom.js";
import { editLabels } from "./edits.js";
import { Grid } from "./grid.js";
import { inspect, inspector } from "./inspector.js";

/** No label can hold a line break, so this choice is never mistaken for one. */
const UNLABELLED = "\n";

const filters = find("filters", HTMLFormElement);
const labelFilter = find("label", HTMLSelectElement);
const folderFilter = find("folder", HTMLSelectElement);
const selectionBar = find("selection", HTMLFormElement);
const newLabel = find("new-label", HTMLInputElement);
const message = find("photos-state", HTMLElement);
let latestLoad = 0;

const grid = new Grid(find("grid", HTMLElement), {
  onOpen: inspect,
  onSelect() {
    selectionBar.hidden = grid.selected.size === 0;
    fill(find("selected", HTMLElement), `${grid.selected.size.toLocaleString("en")} selected`);
  },
});

/** Each folder, and each that holds others, named from below the part that they all share. */
function folderChoices() {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const { path, photos } of status.folders)
    for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1))
      totals.set(path.slice(0, end), (totals.get(path.slice(0, end)) ?? 0) + photos);
  const everything = status.folders.reduce((sum, folder) => sum + folder.photos, 0);
  const paths = [...totals.keys()].sort();
  const shared = paths.findLast((path) => totals.get(path) === everything) ?? "";
  return paths
    .filter((path) => path.length > shared.length)
    .map((path) => new Option(`${path.slice(shared.length + 1)} (${totals.get(path)})`, path));
}

/**
 * @param {HTMLSelectElement} select
 * @param {HTMLOptionElement[]} options
 */
function offer(select, options) {
  const chosen = select.value;
  select.replaceChildren();
  for (const option of options) select.add(option);
  select.selectedIndex = Math.max(
    0,
    options.findIndex((option) => option.value === chosen),
  );
}

function chosenFilter() {
  const isUnlabelled = labelFilter.value === UNLABELLED;
  return {
    label: isUnlabelled ? "" : labelFilter.value,
    unlabelled: isUnlabelled ? "1" : "",
    folder: folderFilter.value,
    from: find("from", HTMLInputElement).value,
    to: find("to", HTMLInputElement).value,
  };
}

function emptyState() {
  if (!Object.values(chosenFilter()).some(Boolean))
    return state(
      "No photos yet",
      "Add some in a terminal, and then reload this page.",
      make("code", "", "stipple index ~/Pictures"),
    );
  const clear = () => {
    filters.reset();
    load(false);
  };
  return state(
    "No photos match",
    "Try other filters. A date range leaves out photos that have no date.",
    button("Clear the filters", clear),
  );
}

/** @param {boolean} keepsPlace */
async function load(keepsPlace) {
  const thisLoad = ++latestLoad;
  try {
    const { images } = await call("images", chosenFilter());
    if (thisLoad !== latestLoad) return;
    fill(message, !images.length && emptyState());
    fill(find("count", HTMLElement), counted(images.length, "photo"));
    grid.setImages(images, keepsPlace);
  } catch (error) {
    if (thisLoad !== latestLoad) return;
    grid.setImages([], false);
    fill(
      message,
      failedState(error, () => load(false)),
    );
  }
}

catalogue.addEventListener("change", () => {
  const labels = status.labels.map(({ label, photos }) => new Option(`${label} (${photos})`, label));
  offer(labelFilter, [new Option("All labels", ""), new Option("Unlabelled", UNLABELLED), ...labels]);
  offer(folderFilter, [new Option("All folders", ""), ...folderChoices()]);
  load(true);
});

inspector.addEventListener("shown", (event) => {
  grid.shown = /** @type {CustomEvent<number>} */ (event).detail;
  grid.draw();
});

filters.onchange = () => load(false);
filters.addEventListener("submit", (event) => event.preventDefault());
find("select-all", HTMLElement).onclick = () => grid.select(grid.images);
find("select-none", HTMLElement).onclick = clearSelection;

selectionBar.addEventListener("submit", async (event) => {
  event.preventDefault();
  const action = event.submitter?.getAttribute("value") === "remove" ? "remove" : "add";
  if (await editLabels(action, new Map([[newLabel.value.trim(), [...grid.selected]]]))) clearSelection();
});

export function clearSelection() {
  grid.select([]);
  newLabel.value = "";
  grid.element.focus();
}

export function startLabelling() {
  grid.selectSomething();
  newLabel.focus();
}
