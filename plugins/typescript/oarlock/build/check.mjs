// Fails the build of a project that uses what cannot work in a plugin. It runs in the project's folder.

import { createRequire, SourceMap } from "node:module";
import path from "node:path";
import { build, formatMessages } from "esbuild";
import * as unsupported from "../unsupported.mjs";
import { Bundle } from "./bundle.mjs";
import { findUses } from "./uses.mjs";

/** The parser comes with componentize-js, so that a project need not list it. */
function loadParser() {
  const require = createRequire(import.meta.url);
  const paths = [path.resolve("node_modules/@bytecodealliance/componentize-js")];
  return require(require.resolve("oxc-parser", { paths }));
}

/** Only what the plugin imports and refers to is left in a bundle. */
function makeBundle() {
  return build({
    entryPoints: ["src/index.ts"],
    external: ["oarlock"],
    bundle: true,
    format: "esm",
    outfile: "plugin.js",
    write: false,
    sourcemap: "external",
    metafile: true,
    logLevel: "silent",
  });
}

/** Gives a function that finds where a node of the bundle came from, as esbuild's messages want it. */
function locator(code, sourceMap) {
  const map = new SourceMap(sourceMap);
  const lineStarts = [0, ...Array.from(code.matchAll(/\n/g), (match) => match.index + 1)];
  return (node) => {
    const line = lineOf(node.start, lineStarts);
    const entry = map.findEntry(line, node.start - lineStarts[line]);
    if (entry.originalSource === undefined) return undefined;
    return {
      file: decodeURI(entry.originalSource),
      line: entry.originalLine + 1,
      column: entry.originalColumn,
    };
  };
}

function lineOf(offset, lineStarts) {
  let low = 0;
  let high = lineStarts.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (lineStarts[middle] <= offset) low = middle;
    else high = middle;
  }
  return low;
}

function isInProject(file) {
  return !file.startsWith("../") && !file.split("/").includes("node_modules");
}

function place({ file, line, column }) {
  return `${file}:${line}:${column + 1}`;
}

function report({ name, node, call }, locate) {
  const { what, advice } = unsupported.explain(name);
  const source = place(locate(node));
  const problem = call
    ? `${place(locate(call))}: error: this call leads to ${what}, at ${source}, which cannot work in a plugin`
    : `${source}: error: ${what} cannot work in a plugin`;
  return `${problem}\n  ${advice}\n`;
}

/** esbuild would suggest a flag that builds for Node.js. */
function withOwnAdvice(error) {
  const isAboutNode = error.notes.some((note) => note.text.includes("built into node"));
  return isAboutNode ? { ...error, notes: [{ text: unsupported.NO_NODE }] } : error;
}

async function check() {
  let result;
  try {
    result = await makeBundle();
  } catch (failure) {
    if (!failure.errors) throw failure;
    return formatMessages(failure.errors.map(withOwnAdvice), { kind: "error" });
  }
  const output = (name) => result.outputFiles.find((file) => path.basename(file.path) === name).text;
  const code = output("plugin.js");
  const locate = locator(code, JSON.parse(output("plugin.js.map")));
  const ownFiles = new Set(Object.keys(result.metafile.inputs).filter(isInProject));
  const { program } = loadParser().parseSync("plugin.js", code, { sourceType: "module", preserveParens: false });
  const uses = findUses(new Bundle(program), (node) => ownFiles.has(locate(node)?.file));
  return [...new Set(uses.map((use) => report(use, locate)))];
}

const errors = await check();
for (const error of errors) console.error(error);
process.exitCode = errors.length ? 1 : 0;
