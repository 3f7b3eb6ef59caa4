// The Suggestions view: training, and going through what the model proposes, least certain first.
import { call, catalogue, refreshStatus, showingProgress, status } from "./api.js";
import { button, counted, failedState, fill, find, make, percent, state } from "./dom.js";
import { editLabels, notify } from "./edits.js";
import { labelInput, pictureButton } from "./inspector.js";

/** @typedef {{image_id: number, label: string, confidence: number}} Suggestion */

/** The server can undo this many edits and more, so accepting a whole page is undone whole. */
const PAGE = 60;

const view = find("suggestions-view", HTMLElement);
const toolbar = make("div", "toolbar row");
const body = make("div", "scroller");
view.append(toolbar, body);

let isTraining = false;
/** The card that takes the keyboard when the list is next drawn. */
let nextFocus = -1;

async function train() {
  const bar = make("progress", { value: 0 });
  fill(toolbar);
  fill(body, state("Training", "You can go on browsing meanwhile.", bar));
  isTraining = true;
  try {
    const { named, unknown } = await showingProgress(call("train", {}, {}), bar);
    notify(
      `Trained: ${counted(named, "photo")} named, and ${unknown.toLocaleString("en")} unlike anything taught`,
    );
    isTraining = false;
    await refreshStatus();
  } catch (error) {
    isTraining = false;
    fill(body, failedState(error, train));
  }
}

/** @param {Suggestion} suggestion */
function card({ image_id: image, label, confidence }) {
  /**
   * @param {"add" | "reject"} action
   * @param {string} chosen
   */
  function decide(action, chosen) {
    nextFocus = [...body.querySelectorAll("form")].indexOf(form);
    return editLabels(action, new Map([[chosen, [image]]]));
  }
  const input = labelInput(label);
  input.title = label;
  input.disabled = status.read_only;
  input.onfocus = () => input.select();
  const form = make(
    "form",
    "card suggestion",
    pictureButton(image, "Show what looks like it"),
    make("div", "row", input, make("span", "faint", percent(confidence))),
    make(
      "div",
      "row writes",
      make("button", "grow", "Accept"),
      button("Reject", () => decide("reject", label)),
    ),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    decide("add", input.value.trim());
  };
  return form;
}

/** @param {Suggestion[]} suggestions */
function acceptAll(suggestions) {
  /** @type {Map<string, number[]>} */
  const imagesByLabel = new Map();
  body.querySelectorAll("input").forEach((input, at) => {
    const label = input.value.trim();
    if (label) imagesByLabel.set(label, [...(imagesByLabel.get(label) ?? []), suggestions[at].image_id]);
  });
  editLabels("add", imagesByLabel);
}

/** @param {boolean} hasModel */
function emptyState(hasModel) {
  if (status.read_only)
    return state("No suggestions", "This server is read-only. Start it without --read-only to train.");
  if (!status.labels.length)
    return state(
      "Teach it first",
      "Under Photos, select a few examples of each thing and label them. Then come back to train.",
    );
  const advice =
    "Training learns from your labels, and then suggests one for each unlabelled photo that it recognises.";
  return state(hasModel ? "Nothing to review" : "Ready to train", advice, button("Train", train, "main"));
}

export async function showSuggestions() {
  if (isTraining) return;
  try {
    /** @type {{suggestions: Suggestion[], total: number}} */
    const { suggestions, total } = await call("suggestions", { limit: PAGE });
    const model = status.models.find(({ model }) => model === "default");
    const facts = [
      total > 0 && `${counted(total, "suggestion")}, least certain first. Type over a wrong one.`,
      model && `Trained on ${counted(model.examples, "photo")} of ${counted(model.classes, "label")}.`,
      model?.stale && "Labels have changed since.",
    ];
    fill(
      toolbar,
      make("span", "faint grow", facts.filter(Boolean).join(" ")),
      total > 0 && button(`Accept these ${suggestions.length}`, () => acceptAll(suggestions), "writes"),
      total > 0 && button("Train again", train, model?.stale ? "main writes" : "writes"),
    );

    // What was typed into other cards survives the redrawing.
    const before = new Map([...body.querySelectorAll("form")].map((form) => [form.dataset.key, form]));
    const cards = suggestions.map((suggestion) => {
      const key = JSON.stringify(suggestion);
      const form = before.get(key) ?? card(suggestion);
      form.dataset.key = key;
      return form;
    });
    fill(body, total ? make("div", "gallery suggestions", ...cards) : emptyState(Boolean(model)));
    cards[Math.min(nextFocus, cards.length - 1)]?.querySelector("input")?.focus();
    nextFocus = -1;
  } catch (error) {
    fill(body, failedState(error, showSuggestions));
  }
}

catalogue.addEventListener("change", () => view.hidden || showSuggestions());
