// A grid of thumbnails that holds elements only for the rows in sight, so its length costs nothing.
import { photosOf, thumbnailOf } from "./api.js";
import { fileName, make } from "./dom.js";

const GAP = 6;
const SPARE_ROWS = 1;

/** Tiles that scroll past sooner than this never ask for their picture. */
const SETTLE_MILLISECONDS = 60;

export class Grid {
  /** @type {number[]} */
  images = [];
  /** @type {Set<number>} */
  selected = new Set();
  /** The image that the inspector shows. */
  shown = 0;

  /** By position. @type {Map<number, HTMLElement>} */
  #tiles = new Map();
  #canvas = make("div", "tiles");
  #columns = 1;
  #pitch = 1;
  #current = 0;
  #anchor = 0;
  #loadTimer = 0;

  /**
   * @param {HTMLElement} element
   * @param {{onOpen: (image: number) => void, onSelect: () => void}} listeners
   */
  constructor(element, listeners) {
    this.element = element;
    this.listeners = listeners;
    element.append(this.#canvas);
    element.addEventListener("scroll", () => this.draw(), { passive: true });
    element.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => this.#layOut()).observe(element);
  }

  /**
   * @param {number[]} images
   * @param {boolean} keepsPlace
   */
  setImages(images, keepsPlace) {
    if (images.length !== this.images.length || images.some((image, at) => image !== this.images[at])) {
      this.#tiles.clear();
      this.#canvas.replaceChildren();
    }
    for (const tile of this.#tiles.values()) delete tile.dataset.loaded;
    this.images = images;
    this.#current = this.#anchor = keepsPlace ? Math.max(0, Math.min(this.#current, images.length - 1)) : 0;
    if (!keepsPlace) this.element.scrollTop = 0;
    this.#layOut();
    this.select(images.filter((image) => this.selected.has(image)));
  }

  /** @param {Iterable<number>} images */
  select(images) {
    this.selected = new Set(images);
    this.element.classList.toggle("selecting", this.selected.size > 0);
    this.draw();
    this.listeners.onSelect();
  }

  /** Selects the tile under the keyboard's cursor, if none is. */
  selectSomething() {
    if (!this.selected.size && this.images.length) this.#toggle(this.#current);
  }

  draw() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / this.#pitch) - SPARE_ROWS) * this.#columns;
    const rows = Math.ceil((scrollTop + clientHeight) / this.#pitch) + SPARE_ROWS;
    const end = clientHeight ? Math.min(this.images.length, rows * this.#columns) : 0;
    for (const [at, tile] of this.#tiles) {
      if (at >= first && at < end) continue;
      tile.remove();
      this.#tiles.delete(at);
    }
    for (let at = first; at < end; at++) {
      const tile = this.#tiles.get(at) ?? this.#addTile(at);
      tile.style.left = `${(at % this.#columns) * this.#pitch}px`;
      tile.style.top = `${Math.floor(at / this.#columns) * this.#pitch + GAP / 2}px`;
      tile.ariaSelected = String(this.selected.has(this.images[at]));
      tile.classList.toggle("current", at === this.#current);
      tile.classList.toggle("shown", this.images[at] === this.shown);
    }
    this.element.setAttribute("aria-activedescendant", `tile-${this.#current}`);
    if (!this.#loadTimer) this.#loadTimer = setTimeout(() => this.#load(), SETTLE_MILLISECONDS);
  }

  #layOut() {
    const width = this.#canvas.clientWidth + GAP;
    if (width === GAP) return;
    // The row that holds the cursor, or else the top one, stays where it is on screen.
    const topRow = Math.round(this.element.scrollTop / this.#pitch);
    const held = this.#tiles.has(this.#current) ? this.#current : topRow * this.#columns;
    const offset = this.#topOf(held) - this.element.scrollTop;
    this.#columns = Math.max(3, Math.round(width / 140));
    this.#pitch = width / this.#columns;
    this.#canvas.style.setProperty("--tile", `${this.#pitch - GAP}px`);
    this.#canvas.style.height = `${Math.ceil(this.images.length / this.#columns) * this.#pitch}px`;
    this.element.scrollTop = this.#topOf(held) - offset;
    this.draw();
  }

  /** @param {number} at */
  #topOf(at) {
    return Math.floor(at / this.#columns) * this.#pitch;
  }

  /** @param {number} at */
  #addTile(at) {
    const tick = make("span", "tick");
    const picture = make("img", { alt: "", draggable: false, decoding: "async" });
    const tile = make(
      "div",
      { id: `tile-${at}`, className: "tile", role: "option" },
      picture,
      tick,
      make("span", "tag"),
    );
    tile.onclick = (event) => {
      this.#current = at;
      if (event.shiftKey) this.#extendTo(at);
      else if (event.target === tick || event.ctrlKey || event.metaKey || this.selected.size)
        this.#toggle(at);
      else this.listeners.onOpen(this.images[(this.#anchor = at)]);
    };
    this.#tiles.set(at, tile);
    this.#canvas.append(tile);
    return tile;
  }

  async #load() {
    this.#loadTimer = 0;
    /** @type {Map<number, HTMLElement>} */
    const waiting = new Map();
    for (const [at, tile] of this.#tiles) if (!tile.dataset.loaded) waiting.set(this.images[at], tile);
    if (!waiting.size) return;

    const request = photosOf([...waiting.keys()]);
    for (const [image, tile] of waiting) {
      tile.dataset.loaded = "yes";
      tile.firstElementChild?.setAttribute("src", thumbnailOf(image));
    }
    // Captions are a nicety, and whatever the user does next reports a server that is down.
    const photos = await request.catch(() => []);
    for (const [image, tile] of waiting) {
      const files = photos.filter((photo) => photo.image_id === image);
      tile.title = files.map((photo) => fileName(photo.path)).join("\n");
      tile.lastElementChild?.replaceChildren([...new Set(files.flatMap((photo) => photo.labels))].join(", "));
    }
  }

  /** @param {number} at */
  #toggle(at) {
    this.#anchor = at;
    if (!this.selected.delete(this.images[at])) this.selected.add(this.images[at]);
    this.select(this.selected);
  }

  /** @param {number} at */
  #extendTo(at) {
    const range = this.images.slice(Math.min(at, this.#anchor), Math.max(at, this.#anchor) + 1);
    this.select([...this.selected, ...range]);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const page = this.#columns * Math.max(1, Math.floor(this.element.clientHeight / this.#pitch));
    /** @type {Record<string, number>} */
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -this.#columns,
      ArrowDown: this.#columns,
      PageUp: -page,
      PageDown: page,
      Home: -Infinity,
      End: Infinity,
    };
    if (!this.images.length || event.altKey) return;
    if (event.key in steps) this.#moveBy(steps[event.key], event.shiftKey);
    else if (event.key === " ") this.#toggle(this.#current);
    else if (event.key === "Enter") this.listeners.onOpen(this.images[this.#current]);
    else if (event.key === "a" && (event.ctrlKey || event.metaKey)) this.select(this.images);
    else return;
    event.preventDefault();
  }

  /**
   * @param {number} step
   * @param {boolean} selects
   */
  #moveBy(step, selects) {
    this.#current = Math.max(0, Math.min(this.#current + step, this.images.length - 1));
    if (selects) this.#extendTo(this.#current);
    else this.#anchor = this.#current;
    const top = this.#topOf(this.#current);
    const lowest = top + this.#pitch + GAP - this.element.clientHeight;
    this.element.scrollTop = Math.max(lowest, Math.min(this.element.scrollTop, top));
    this.draw();
  }
}
