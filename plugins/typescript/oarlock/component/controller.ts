/// <reference path="./imports.d.ts" />
import * as etcd from "oarlock:plugin/etcd@0.1.1";
import * as http from "oarlock:plugin/http@0.1.1";
import * as kube from "oarlock:plugin/kube@0.1.1";
import * as pki from "oarlock:plugin/pki@0.1.1";
import * as render from "oarlock:plugin/render@0.1.1";
import * as secrets from "oarlock:plugin/secrets@0.1.1";
import * as telemetry from "oarlock:plugin/telemetry@0.1.1";
import { definitions } from "../crd.ts";
import {
  admit,
  attempt,
  convert,
  describe,
  filter,
  map,
  type Package,
  type Plugin,
  reconcile,
  reply,
} from "../exports.ts";
import { parse } from "../json.ts";
import { entry } from "./entry.ts";

export function bind<C>(plugin: Plugin<C>, about: Package) {
  const host = { kube, secrets, pki, etcd, http, render, telemetry };
  return {
    reconciler: {
      describe: entry(host, (config: string) => reply(() => describe(plugin, about, parse(config)))),
      reconcile: entry(host, (request: string) => reconcile(plugin, request)),
    },
    mapper: { map: entry(host, (request: string) => reply(() => map(plugin, request))) },
    predicate: { filter: entry(host, (request: string) => attempt(() => filter(plugin, request))) },
    definitions: { crds: entry(host, () => reply(() => definitions(plugin.crds ?? []))) },
    admission: { admit: entry(host, (request: string) => reply(() => admit(plugin, request))) },
    converter: { convert: entry(host, (request: string) => reply(() => convert(plugin, request))) },
  };
}
