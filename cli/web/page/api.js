// The server's JSON API, and what it last said of the catalogue.

/**
 * @typedef {object} Photo
 * @property {number} image_id
 * @property {string} path
 * @property {string} state
 * @property {number} width
 * @property {number} height
 * @property {number} bytes
 * @property {string | null} taken_at
 * @property {string | null} camera
 * @property {string[]} labels
 */

/**
 * @typedef {object} Status
 * @property {boolean} read_only
 * @property {string} run
 * @property {{label: string, photos: number}[]} labels
 * @property {{path: string, photos: number}[]} folders
 * @property {{model: string, stale: boolean, classes: number, examples: number, accuracy: number | null}[]} models
 */

/** @type {Status} */
export const status = { read_only: false, run: "", labels: [], folders: [], models: [] };

/** Fires "change" after `status` has been fetched again, as it is after every edit. */
export const catalogue = new EventTarget();

/**
 * GETs, or POSTs if there is a body. Throws an Error whose message is for the user.
 * @param {string} route
 * @param {Record<string, string | number>} parameters
 * @param {Blob | object} [body]
 * @returns {Promise<any>}
 */
export async function call(route, parameters = {}, body = undefined) {
  const query = new URLSearchParams(Object.entries(parameters).map(([name, value]) => [name, String(value)]));
  const options = body && { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(`api/${route}?${query}`, options).catch(() => {
    throw new Error("The server does not answer. Check that stipple serve is still running.");
  });
  const result = await response.json();
  if (!response.ok) throw new Error(`${result.error[0].toUpperCase()}${result.error.slice(1)}.`);
  return result;
}

/**
 * Waits for a long call, and shows its progress meanwhile.
 * @template Result
 * @param {Promise<Result>} job
 * @param {HTMLProgressElement} bar
 */
export function showingProgress(job, bar) {
  const timer = setInterval(async () => {
    const { done = 0, total = 0 } = await call("progress").catch(() => ({}));
    bar.value = total ? done / total : 0;
  }, 400);
  return job.finally(() => clearInterval(timer));
}

export async function refreshStatus() {
  Object.assign(status, await call("status"));
  catalogue.dispatchEvent(new Event("change"));
}

/**
 * @param {number[]} images
 * @returns {Promise<Photo[]>}
 */
export async function photosOf(images) {
  return (await call("photos", { images: images.join() })).photos;
}

/** @param {number} image */
export function thumbnailOf(image) {
  return `api/thumbnail?image=${image}&run=${status.run}`;
}
