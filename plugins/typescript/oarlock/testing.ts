import type { Action, Controller } from "./controller.ts";
import { describe, reconcile } from "./exports.ts";
import { FakeKube } from "./fake-kube/index.ts";
import { connect, type Host } from "./host.ts";
import { json, parse } from "./json.ts";
import type { KubeObject } from "./objects.ts";

export type Outcome = Action | { result: "error"; message: string; permanent: boolean };

/** A host for unit tests, in memory. It checks no grants. Pass the plugin's other interfaces to the constructor. */
export class FakeHost extends FakeKube {
  readonly logs: string[] = [];
  /** The latest value of each gauge and the sum of each counter, by name. */
  readonly metrics: Record<string, number> = {};

  constructor(interfaces: Partial<Host> = {}) {
    super();
    const telemetry: Host["telemetry"] = {
      log: (_, message) => this.logs.push(message),
      addToCounter: (name, _, amount) => (this.metrics[name] = (this.metrics[name] ?? 0) + Number(amount)),
      setGauge: (name, _, value) => (this.metrics[name] = value),
    };
    connect({ kube: this.kube(), telemetry, ...interfaces });
  }

  /** Stores the object and reconciles it once. */
  reconcile<C, T extends KubeObject>(plugin: Controller<C, T>, config: NoInfer<C>, object: NoInfer<T>): Outcome {
    const { apiVersion, plural } = describe(plugin, { name: "test", version: "0" }, config).primary;
    const stored = this.put({ apiVersion, plural }, object);
    const { namespace, name } = object.metadata;
    return parse(reconcile(plugin, json({ config, namespace, name, object: stored })));
  }
}
