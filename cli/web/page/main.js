// Switching views, the keys that work everywhere, and pictures that are chosen, dropped or pasted.
import { catalogue, refreshStatus, status } from "./api.js";
import { failedState, fill, find, state } from "./dom.js";
import { showDuplicates } from "./duplicates.js";
import { undo } from "./edits.js";
import { closeInspector, inspect, inspector } from "./inspector.js";
import { clearSelection, startLabelling } from "./photos.js";
import { showSuggestions } from "./suggestions.js";

const views = new Map([
  ["photos", () => find("grid", HTMLElement).focus()],
  ["suggestions", showSuggestions],
  ["duplicates", showDuplicates],
]);

function currentView() {
  return views.has(location.hash.slice(1)) ? location.hash.slice(1) : "photos";
}

function showView() {
  for (const name of views.keys()) find(`${name}-view`, HTMLElement).hidden = name !== currentView();
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.getAttribute("href") === `#${currentView()}` ? "page" : null;
  closeInspector();
  views.get(currentView())?.();
}

async function start() {
  const message = find("photos-state", HTMLElement);
  find("photos-view", HTMLElement).hidden = false;
  fill(message, state("Opening the catalogue", ""));
  try {
    await refreshStatus();
    addEventListener("hashchange", showView);
    showView();
  } catch (error) {
    fill(message, failedState(error, start));
  }
}

catalogue.addEventListener("change", () => {
  document.body.classList.toggle("read-only", status.read_only);
  find("known-labels", HTMLElement).replaceChildren(
    ...status.labels.map(({ label }) => new Option("", label)),
  );
});

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  const hasControl = event.ctrlKey || event.metaKey;
  if (event.key === "Escape" && !inspector.hidden) closeInspector();
  else if (event.key === "Escape") clearSelection();
  else if (isTyping || status.read_only) return;
  else if (event.key === "z" && hasControl) undo();
  else if (event.key.toLowerCase() === "l" && !hasControl && currentView() === "photos") startLabelling();
  else return;
  event.preventDefault();
});

/** @param {FileList | null | undefined} files */
function inspectFirst(files) {
  if (files?.length) inspect(files[0]);
}

const upload = find("upload", HTMLInputElement);
find("choose", HTMLElement).onclick = () => upload.click();
upload.onchange = () => {
  inspectFirst(upload.files);
  upload.value = "";
};
document.addEventListener("paste", (event) => inspectFirst(event.clipboardData?.files));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  inspectFirst(event.dataTransfer.files);
});

start();
