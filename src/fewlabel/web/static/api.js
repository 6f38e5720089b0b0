// Requests to the server.

/** How long a request may take, unless it is known to be slow. */
export const PATIENCE_MS = 10_000;
const NO_RESPONSE = "fewlabel does not respond. If it has stopped, run the command again.";

const newName = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/** This tab's name at the server. It is new on each load, since a duplicated tab would inherit a stored one. */
const tab = newName();
const browser = (localStorage["fewlabel-browser"] ??= newName());

/** Whether the page has just loaded again because fewlabel was restarted. */
export const restarted = "fewlabel-restarted" in sessionStorage;
sessionStorage.removeItem("fewlabel-restarted");

/** The job and the run of the server that this page shows. Another job may take the port later. */
let run = null;

export const person = {
  get name() {
    return localStorage.getItem("fewlabel-name");
  },
  set name(name) {
    localStorage.setItem("fewlabel-name", name);
  },
};

/** A request that would cost the certificate. The message says how much, and the request may be `confirmed`. */
export class CostError extends Error {}

/** Send a request and return its response, or throw an error whose message is for the person. `options` go to fetch. */
export async function send(path, body = {}, options = {}) {
  let response;
  try {
    response = await fetch(`api/${path}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(run && { "Fewlabel-Run": run }) },
      body: JSON.stringify({ tab, browser, by: person.name, ...body }),
      signal: AbortSignal.timeout(PATIENCE_MS),
      ...options,
    });
  } catch {
    throw new Error(NO_RESPONSE);
  }
  if (response.status === 410) {
    sessionStorage.setItem("fewlabel-restarted", "");
    location.reload();
  }
  if (response.status === 428) throw new CostError(await response.text());
  if (!response.ok) throw new Error(await response.text());
  run = response.headers.get("Fewlabel-Run");
  return response;
}

/** Like `send`, for a request whose reply is JSON. */
export async function call(...request) {
  const response = await send(...request);
  return response.json().catch(() => Promise.reject(new Error(NO_RESPONSE)));
}

/** The options of a request that waits for the model, however long that takes. */
export const SLOW = { signal: null };

/** Have the server make a file, and save it. Returns the file's name. */
export async function download(format) {
  const response = await send("export", { format }, SLOW);
  const name = decodeURIComponent(response.headers.get("Fewlabel-File"));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return name;
}
