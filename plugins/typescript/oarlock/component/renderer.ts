/// <reference path="./imports.d.ts" />
import * as telemetry from "oarlock:plugin/telemetry@0.1.1";
import { type Package, render, reply } from "../exports.ts";
import { parse } from "../json.ts";
import type { Renderer } from "../renderer.ts";
import { entry } from "./entry.ts";

export function bind<C, I>(plugin: Renderer<C, I>, { name, version }: Package) {
  const describe = (config: string) => reply(() => ({ name, version, format: plugin.describe(parse(config)) }));
  return {
    formatter: {
      describe: entry({ telemetry }, describe),
      render: entry({ telemetry }, (config: string, input: string) => render(plugin, config, input)),
    },
  };
}
