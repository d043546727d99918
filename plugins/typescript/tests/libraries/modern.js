// Stands for a package with an asynchronous side. The tests put it outside the project.

const settled = Promise.resolve();
const schedule = setTimeout;

export function download(url) {
  return request(url);
}

function request(url) {
  if (!url) throw new Error("give a URL");
  return globalThis.fetch(url);
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function parse(text, later) {
  if (text instanceof Promise) return text.then(parse);
  if (!later) return text;
  setTimeout(later);
}

export class Client {
  async load() {}

  version() {
    return 1;
  }
}

export function sly(way) {
  if (way === "fetch") download("http://127.0.0.1:1");
  if (way === "timer") schedule(() => {});
  if (way === "async") new Client().load();
  if (way === "then") settled.then(() => {});
  if (way !== "caught") return;
  try {
    schedule(() => {});
  } catch {}
}
