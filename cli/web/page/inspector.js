// The panel beside the views: one picture, what it is, and what looks like it.
import { call, catalogue, photosOf, status, thumbnailOf } from "./api.js";
import { button, fileName, fileSize, fill, find, make, messageOf, percent } from "./dom.js";
import { editLabels } from "./edits.js";

/** @typedef {import("./api.js").Photo} Photo */

const NEIGHBOURS = 18;

/** Fires "shown" with the image's id as its detail, which is 0 for an upload and once it is closed. */
export const inspector = find("inspector", HTMLElement);

/** What to draw again after an edit. */
let refresh = () => {};
/** @type {Element | null} */
let opener = null;

/**
 * Fills a part of the panel once its answer comes.
 * @param {HTMLElement} part
 * @param {Promise<import("./dom.js").Child[]>} contents
 */
async function settle(part, contents) {
  fill(part, ...(await contents.catch((error) => [make("p", "bad", messageOf(error))])));
}

/**
 * @param {string} route
 * @param {number | File} subject
 */
function ask(route, subject, parameters = {}) {
  return subject instanceof File
    ? call(route, parameters, subject)
    : call(route, { ...parameters, image: subject });
}

/** @typedef {{label: string, confidence: number}} Guess */

/** @param {Guess} guess */
function confidenceRow({ label, confidence }) {
  return make(
    "div",
    "candidate",
    make("span", "", label),
    make("progress", { value: confidence }),
    make("span", "", percent(confidence)),
  );
}

/** @param {number | File} subject */
async function verdict(subject) {
  if (!status.labels.length)
    return [make("p", "faint", "Label a few photos, and stipple will name others like them.")];
  /** @type {{label: string | null, empty?: boolean, candidates: Guess[], objects: Guess[]}} */
  const answer = await ask("classify", subject);
  const likely = answer.candidates.filter(({ confidence }, rank) => rank === 0 || confidence >= 0.005);
  return [
    make("h2", "verdict", answer.label ?? (answer.empty ? "Nothing there" : "Unknown")),
    !answer.label &&
      !answer.empty &&
      make("p", "faint", "It is not like anything that was taught. The closest:"),
    ...likely.map(confidenceRow),
    answer.objects.length > 0 &&
      make(
        "div",
        "stack objects",
        make("h3", "", "Things found in it"),
        ...answer.objects.map(confidenceRow),
      ),
  ];
}

/** @param {number | File} subject */
async function neighbours(subject) {
  /** @type {{matches: (Photo & {distance: number})[]}} */
  const { matches } = await ask("similar", subject, { k: NEIGHBOURS + 1 });
  const figures = matches
    .filter((match) => match.image_id !== subject)
    .slice(0, NEIGHBOURS)
    .map((match) => {
      const caption = `${match.distance.toFixed(2)} ${match.labels.join(", ") || fileName(match.path)}`;
      return make("figure", "", pictureButton(match.image_id, match.path), make("figcaption", "", caption));
    });
  return [
    figures.length
      ? make("div", "gallery", ...figures)
      : make("p", "faint", "There is no other photo to compare it with."),
  ];
}

/**
 * @param {number} image
 * @param {Photo[]} files
 */
function labelChips(image, files) {
  const chips = [...new Set(files.flatMap((photo) => photo.labels))].map((label) => {
    const remove = button("✕", () => editLabels("remove", new Map([[label, [image]]])), "bare writes");
    remove.ariaLabel = `Remove ${label}`;
    return make("span", "chip", label, remove);
  });
  return make("div", "row", ...chips);
}

/** @param {{width: number, height: number, bytes: number, state?: string}} photo */
export function particulars(photo) {
  const size = photo.width > 0 && `${photo.width} × ${photo.height}`;
  return [size, photo.bytes > 0 && fileSize(photo.bytes), photo.state !== "present" && photo.state]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {number} image
 * @param {HTMLElement} heading
 */
async function details(image, heading) {
  const files = await photosOf([image]);
  if (!files.length) throw new Error("This photo is no longer in the catalogue.");
  fill(heading, fileName(files[0].path));
  const taken = [files[0].taken_at?.slice(0, 16).replace("T", " "), files[0].camera]
    .filter(Boolean)
    .join(" · ");
  const lines = [particulars(files[0]), taken, ...files.slice(0, 5).map((photo) => photo.path)];
  return [make("div", "faint", ...lines.map((line) => make("p", "", line))), labelChips(image, files)];
}

/** @param {number} image */
function labelForm(image) {
  const input = labelInput("");
  const form = make("form", "row writes", input, make("button", "", "Add"));
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await editLabels("add", new Map([[input.value.trim(), [image]]]))) form.reset();
  };
  return form;
}

/** @param {string} value */
export function labelInput(value) {
  const input = make("input", {
    className: "grow",
    value,
    placeholder: "Label",
    ariaLabel: "Label",
    required: true,
    autocomplete: "off",
  });
  input.setAttribute("list", "known-labels");
  return input;
}

/**
 * A thumbnail that opens in the inspector.
 * @param {number} image
 * @param {string} title
 */
export function pictureButton(image, title) {
  const picture = make("img", {
    className: "picture",
    src: thumbnailOf(image),
    alt: "",
    loading: "lazy",
    draggable: false,
  });
  return make("button", { type: "button", className: "bare", title, onclick: () => inspect(image) }, picture);
}

/** @param {number | File} subject a catalogued image, or a picture of the user's */
export function inspect(subject) {
  const isUpload = subject instanceof File;
  const heading = make("h2", "grow", isUpload ? subject.name : "");
  const close = button("✕", closeInspector);
  close.ariaLabel = "Close";
  const picture = make("img", {
    className: "picture",
    alt: "",
    src: isUpload ? URL.createObjectURL(subject) : thumbnailOf(subject),
  });
  picture.onload = () => URL.revokeObjectURL(picture.src);
  picture.onerror = () => picture.remove();
  const [about, named, similar] = ["", "Thinking…", "Searching…"].map((text) =>
    make("div", "stack", make("p", "faint", text)),
  );

  if (!inspector.contains(document.activeElement)) opener = document.activeElement;
  fill(
    inspector,
    make("div", "row", heading, close),
    picture,
    !isUpload && about,
    !isUpload && labelForm(subject),
    make("h3", "", "What it is"),
    named,
    make("h3", "", "What looks like it"),
    similar,
  );
  refresh = () => {
    if (!isUpload) settle(about, details(subject, heading));
    settle(named, verdict(subject));
    settle(similar, neighbours(subject));
  };
  refresh();
  inspector.hidden = false;
  inspector.scrollTop = 0;
  inspector.focus();
  inspector.dispatchEvent(new CustomEvent("shown", { detail: isUpload ? 0 : subject }));
}

export function closeInspector() {
  inspector.hidden = true;
  refresh = () => {};
  inspector.dispatchEvent(new CustomEvent("shown", { detail: 0 }));
  if (opener instanceof HTMLElement) opener.focus();
}

catalogue.addEventListener("change", () => refresh());
